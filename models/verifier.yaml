# Gives an answer its confidence.
- name: verifier
  sets: [default, permissive]
  source: training/policy
  licence: Apache-2.0
  loader: robomem.models.scorer:FeatureScorer
  files:
    weights.npz: {shipped: policy/verifier.npz}
