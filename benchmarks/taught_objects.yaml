# Which boxes of indoor_boxes show the same thing. The boxes are the data set's own. Their grouping is
# model-labelled, from contact sheets; unclear boxes are left out, and identical twins count as one.
# A number is a box's position among all boxes of its class, in the order of files and lines.
fit:
  book:
    white stack: [0, 7, 11, 18, 20, 25]
    yellow pair: [1, 6, 14, 21, 26]
    red dot: [2, 9, 22, 27]
    manuals: [3, 8, 10]
  bottle:
    carton: [0, 2, 3, 8]
    water: [1, 4, 5, 6, 7, 9, 10]
  bowl:
    orange: [0, 1, 3, 4, 5, 7, 8, 9, 12, 13]
    blue: [2, 6, 10, 11, 14]
  doll:
    pink: [0, 1]
    frog: [2, 3, 4, 5, 6, 7]
  pottedplant:
    tall: [2, 3, 4, 6, 8, 11, 12, 14, 17, 18, 20, 23, 24, 25, 28]
    small: [0, 1, 13, 15, 16, 19, 22, 26]
    fern: [5, 9, 21, 27]
  tvmonitor:
    large: [0, 1, 5, 7, 10, 11, 12, 14, 16, 18]
    monitor: [2, 3, 4, 17, 19]
test:
  backpack:
    red: [0, 2, 4, 5, 7]
    patterned: [1, 3, 6, 8]
    yellow: [9, 10]
  cup:
    travel: [0, 6, 10, 11, 14, 15, 16, 17, 26, 27, 29, 30, 31, 33]
    black: [1, 3, 13, 19, 22, 32, 34, 35]
    blue: [2, 7, 9, 20, 24]
    yellow: [8, 12, 23]
    green: [25, 28]
    red: [4, 5]
    steel: [18, 21]
  pictureframe:
    blue: [2, 3, 4, 5, 7, 12, 15, 19, 20, 22, 23]
    upright: [0, 1, 6, 9, 14, 21]
    bedside: [8, 10, 11, 13, 16, 17, 18]
  pillow:
    blue: [0, 1, 4, 11, 14, 17, 21, 24, 28, 30, 38, 41]
    checked: [5, 9, 16, 20, 23, 26, 29, 32, 37, 40]
    speckled: [6, 10, 15, 19, 22, 25, 27, 31, 33, 36, 39]
    bed: [2, 3, 7, 8, 12, 13, 18, 34, 35, 42, 43]
