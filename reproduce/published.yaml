# Quoted from Liu et al. 2024, Tables 1 and 2: bert-base-uncased (BiLSTMs for EA-EMR and CML),
# the mean of five orders, in percent.
fewrel:
  methods: # after each task
    ea-emr: [89.0, 69.0, 59.1, 54.2, 47.8, 46.1, 43.1, 40.7, 38.6, 35.2]
    emar: [98.8, 89.1, 89.5, 85.7, 83.6, 84.8, 79.3, 80.0, 77.1, 73.8]
    cml: [91.2, 74.8, 68.2, 58.2, 53.7, 50.4, 47.8, 44.4, 43.1, 39.7]
    rp-cre: [97.9, 92.7, 91.6, 89.2, 88.4, 86.8, 85.1, 84.1, 82.2, 81.5]
    crl: [98.2, 94.6, 92.5, 90.5, 89.4, 87.9, 86.9, 85.6, 84.5, 83.1]
    crecl: [97.8, 94.9, 92.7, 90.9, 89.4, 87.5, 85.7, 84.6, 83.6, 82.7]
    cdec: [98.4, 95.4, 93.2, 92.1, 91.0, 89.7, 88.3, 87.4, 86.4, 84.2]
    lgrp: [98.1, 95.6, 94.0, 92.0, 91.3, 89.4, 88.8, 87.6, 86.0, 84.6]
  ablations: # after the last task
    intact: 84.6
    without distillation: 84.0
    without label infusion: 82.7
    a learned token for the label: 83.4
    the mean for attention: 82.4
tacred:
  methods:
    ea-emr: [47.5, 40.1, 38.3, 29.9, 28.4, 27.3, 26.9, 25.8, 22.9, 19.8]
    emar: [96.6, 85.7, 81.0, 78.6, 73.9, 72.3, 71.7, 72.2, 72.6, 71.0]
    cml: [57.2, 51.4, 41.3, 39.3, 35.9, 28.9, 27.3, 26.9, 24.8, 23.4]
    rp-cre: [97.6, 90.6, 86.1, 82.4, 79.8, 77.2, 75.1, 73.7, 72.4, 72.4]
    crl: [97.7, 93.2, 89.8, 84.7, 84.1, 81.3, 80.2, 79.1, 79.0, 78.0]
    crecl: [96.6, 93.1, 89.7, 87.8, 85.6, 84.3, 83.6, 81.4, 79.3, 78.5]
    cdec: [97.9, 93.1, 90.1, 85.8, 84.7, 82.6, 81.0, 79.6, 79.5, 78.6]
    lgrp: [97.5, 94.3, 91.3, 88.3, 85.1, 83.2, 82.2, 81.4, 80.3, 79.3]
  ablations:
    intact: 79.3
    without distillation: 78.6
    without label infusion: 78.0
    a learned token for the label: 78.4
    the mean for attention: 77.8
