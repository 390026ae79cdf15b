# Change one with: dvc exp run -S memory_size=5. docs/settings.md explains each.
dataset: demo # demo, fewrel, tacred or custom
data_dir: data/demo # the dataset's files; left at this, fewrel is downloaded
method: lgrp
encoder: sentence-transformers/all-MiniLM-L6-v2 # a Hugging Face name or a folder
memory_size: 10 # stored sentences per relation
order: 0 # 0 to 4: the task order and the split
seed: 0 # training
tasks: # each task and the one before it; -S 'tasks=${schedules.k10}' gives ten
  last: t4
  prev: {t1: t0, t2: t1, t3: t2, t4: t3}

split:
  sentences: null # at most so many training sentences per relation

prepare_encoder:
  frozen_layers: 0 # the lowest layers; more are faster and less accurate

# Epochs and learning rates that are null follow the encoder.
train:
  epochs: null
  learning_rate: null
  projection_learning_rate: 0.0003
  classifier_learning_rate: 0.001
  batch_size: 32
  dropout: 0.2
  label_infusion: true # ablation: false
  infusion_probability: 0.1
  label_tokens: words # ablation: special
  # Not in the paper. A share that is null follows the method: for lgrp it is 0.
  balance: false
  memory_share: null
  pseudo_share: null
  reversed_share: null
  stray_share: 0.0

select_memory:
  restarts: 10

build_prototypes:
  pooling: attention # ablation: mean
  heads: 8

replay:
  epochs: null
  learning_rate: null
  projection_learning_rate: 0.0003
  classifier_learning_rate: 0.001
  query_learning_rate: 0.0001
  value_learning_rate: 0.0001
  batch_size: 32
  temperature: 0.1

distill:
  epochs: null
  multi_similarity: true # ablation: false
  feature_weight: 1.0
  pair_weight: 1.0
  alpha: 2.0
  beta: 40.0
  threshold: 0.5
  margin: 0.1

plus: # for lgrp-plus
  mentions: true
  carry: true
  drift_bonus: 0.05
  feature_weight: 1.0

evaluate:
  split: test # or validation, on which to choose settings
  int8: true # where the CPU has it

track:
  experiment: lgrp # in MLflow
  record: false # true also writes metrics/runs/NAME.json

schedules:
  k1:
    last: t1
    prev: {t1: t0}
  k2:
    last: t2
    prev: {t1: t0, t2: t1}
  k3:
    last: t3
    prev: {t1: t0, t2: t1, t3: t2}
  k4:
    last: t4
    prev: {t1: t0, t2: t1, t3: t2, t4: t3}
  k10:
    last: t10
    prev: {t1: t0, t2: t1, t3: t2, t4: t3, t5: t4, t6: t5, t7: t6, t8: t7, t9: t8, t10: t9}
