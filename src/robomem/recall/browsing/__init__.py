"""The reads behind the viewer. Each returns one page of bounded size."""
