# Says which of the lines that a search found the reader should get.
- name: selector
  sets: [default, permissive]
  source: training/policy
  licence: Apache-2.0
  loader: robomem.models.scorer:FeatureScorer
  files:
    weights.npz: {shipped: policy/selector.npz}
