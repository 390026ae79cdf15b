# What `make reproduce PRESETS="small bert"` runs. docs/baselines.md explains each key.
bert:
  title: FewRel, BERT-base
  settings: &bert {dataset: fewrel, encoder: bert-base-uncased, tasks: 10}
  methods: {crl: [0], lgrp: &five [0, 1, 2, 3, 4], lgrp-plus: *five}

minilm:
  title: FewRel, MiniLM
  settings: &minilm {dataset: fewrel, encoder: sentence-transformers/all-MiniLM-L6-v2, tasks: 10}
  methods: {lgrp: [0], lgrp-plus: [0]}
  memory: {methods: [lgrp-plus], sizes: [2, 5, 10], orders: [0]}
  parts: true

small:
  title: FewRel, MiniLM, 100 training sentences per relation
  settings: {<<: *minilm, split.sentences: 100}
  tuning:
    - {}
    - {train.learning_rate: 4.0e-5, replay.learning_rate: 1.0e-4}
  methods:
    {finetune: [0], ea-emr: [0], emar: [0], cml: [0], rp-cre: [0], crl: [0], crecl: [0], cdec: [0],
     lgrp: [0, 1, 2], joint: [0]}
  ablations: [0, 1, 2]
  memory: {methods: &three [lgrp, crl, crecl], sizes: &sizes [2, 5, 10, 15], orders: [0]}

full:
  title: FewRel, BERT-base, every experiment
  settings: *bert
  tuning:
    - {}
    - {train.epochs: 3, train.learning_rate: 2.0e-5, replay.epochs: 10, replay.learning_rate: 1.0e-5}
  methods: &all
    {finetune: *five, ea-emr: *five, emar: *five, cml: *five, rp-cre: *five, crl: *five,
     crecl: *five, cdec: *five, lgrp: *five, lgrp-plus: *five, joint: *five}
  ablations: *five
  memory: &memory {methods: *three, sizes: *sizes, orders: *five}

# Its protocol has no validation split, so nothing is tuned.
tacred:
  title: TACRED, BERT-base
  settings: {<<: *bert, dataset: tacred}
  methods: *all
  ablations: *five
  memory: *memory
