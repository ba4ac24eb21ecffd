format: 1
source: [table.csv]
seed: 0
repeats: 2
split: resampled
reference: null
data:
  label: null
  positive: null
  classes: null
  group: null
  external: null
  folder: null
  sheet: null
  keep: []
  drop: []
features:
  backbones: [vit_small_patch14_dinov2.lvd142m]
  size: 224
  pooling: blocks
  weights: {}
  precision: auto
  colours: null
  views: 0
  augment: flips
backbone: null
select:
  scorer: knn
  validation: cv
  alpha: 0.99
  balanced: false
  start: random
  max_features: null
  transfer: threshold
  searchers:
  - algorithm: guided
    name: guided
    parameters: {}
    population: null
    start: null
    max_features: null
    transfer: null
  population: 30
  evaluations: 30
  correlation: null
tune:
  resample: null
  early_stopping: false
  model: mlp
  space:
    layers:
      int: [1, 4]
    width:
      log_int: [16, 128]
    last_width:
      log_int: [8, 128]
    learning_rate:
      log: [0.0001, 0.03]
    epochs:
      log_int: [5, 50]
    batch_size:
      log_int: [32, 256]
  validation: holdout
  balanced: false
  searchers:
  - algorithm: scber
    name: scber
    parameters: {}
    population: null
  population: 8
  evaluations: 8
  features: [guided]
finetune: null
final:
  features: [all, guided]
  heads: [linear, svm, knn]
  evaluations: 300
  tuner: null
  finetuned: null
explain: null
functions: null
fingerprint:
  items: 60
  classes: ['no', 'yes']
  content: 6b566ec4bd234de0e20deb93617ac711ef4d608548915c2feb19eca4ab196dac
  groups: 15470d0181d0bd42289df1c5
  seed: 0
  split: resampled
versions: {mpoxray: 0.1.0, ray: 2.61.0, torch: 2.14.1, timm: 1.0.32, numpy: 2.4.6,
  scipy: 1.17.1, numba: 0.68.1, scikit-learn: 1.9.1, Python: '3.11'}
