# The experiment. Each stage lists every setting, input and source file that it reads.
# A setting that isn't listed can't be read, and the tests trace the files.
stages:
  split:
    cmd: python -m stages.split
    params: [dataset, data_dir, order, tasks, split]
    deps: [
      "${data_dir}",
      stages/split.py, lgrp/data,
      stages/__init__.py, stages/common.py, lgrp/__init__.py, lgrp/config.py,
      lgrp/errors.py, lgrp/files.py, lgrp/terminal.py,
    ]
    outs: [data/tasks, metrics/logs/split.json]

  # DVC rewrites all of dvc.lock after every stage, so each line there costs time. The stages that
  # repeat for each task depend on this one digest, in place of a list of source files each.
  source:
    cmd: python -m stages.source
    deps: [
      stages/__init__.py, stages/common.py, stages/source.py, stages/phase.py,
      stages/train.py, stages/select_memory.py, stages/build_prototypes.py,
      stages/replay.py, stages/distill.py,
      lgrp/__init__.py, lgrp/config.py, lgrp/errors.py, lgrp/files.py, lgrp/terminal.py,
      lgrp/checkpoint.py,
      lgrp/data/__init__.py, lgrp/data/instance.py, lgrp/data/mix.py, lgrp/data/pseudo.py,
      lgrp/methods, lgrp/model,
    ]
    outs: [checkpoints/source.json]

  prepare_encoder:
    cmd: python -m stages.prepare_encoder
    params: [method, encoder, seed, prepare_encoder, build_prototypes.heads]
    deps: [stages/prepare_encoder.py, checkpoints/source.json]
    outs: [pretrained, checkpoints/t0/distill, metrics/logs/prepare_encoder.json]

  train:
    foreach: ${tasks.prev}
    do:
      cmd: python -m stages.train ${key}
      params: [seed, train, plus]
      deps: ["checkpoints/${item}/distill", "data/tasks/${key}", pretrained, checkpoints/source.json]
      outs: ["checkpoints/${key}/train", "metrics/logs/train@${key}.json"]

  select_memory:
    foreach: ${tasks.prev}
    do:
      cmd: python -m stages.select_memory ${key}
      params: [seed, memory_size, select_memory]
      deps: ["checkpoints/${key}/train", "data/tasks/${key}", pretrained, checkpoints/source.json]
      outs: ["checkpoints/${key}/select_memory", "metrics/logs/select_memory@${key}.json"]

  build_prototypes:
    foreach: ${tasks.prev}
    do:
      cmd: python -m stages.build_prototypes ${key}
      params: [seed, build_prototypes]
      deps: ["checkpoints/${key}/select_memory", "data/tasks/${key}", pretrained, checkpoints/source.json]
      outs: ["checkpoints/${key}/build_prototypes", "metrics/logs/build_prototypes@${key}.json"]

  replay:
    foreach: ${tasks.prev}
    do:
      cmd: python -m stages.replay ${key}
      params: [seed, memory_size, train.dropout, select_memory, build_prototypes, replay]
      deps: ["checkpoints/${key}/build_prototypes", "data/tasks/${key}", pretrained, checkpoints/source.json]
      outs: ["checkpoints/${key}/replay", "metrics/logs/replay@${key}.json"]

  distill:
    foreach: ${tasks.prev}
    do:
      cmd: python -m stages.distill ${key}
      params: [seed, train.dropout, build_prototypes, replay, distill]
      deps: ["checkpoints/${key}/replay", "data/tasks/${key}", pretrained, checkpoints/source.json]
      outs: ["checkpoints/${key}/distill", "metrics/logs/distill@${key}.json"]

  evaluate:
    foreach: ${tasks.prev}
    do:
      cmd: python -m stages.evaluate ${key}
      params: [evaluate]
      deps: [
        "checkpoints/${key}/distill", data/tasks, pretrained, checkpoints/source.json,
        stages/evaluate.py, lgrp/evaluation/__init__.py, lgrp/evaluation/scores.py,
      ]
      outs: ["metrics/tasks/${key}", "metrics/logs/evaluate@${key}.json"]

  package:
    cmd: python -m stages.package
    params: [
      method, encoder, memory_size, seed, tasks,
      prepare_encoder, train, select_memory, build_prototypes, replay, distill, plus,
    ]
    deps: ["checkpoints/${tasks.last}/distill", pretrained, data/tasks, stages, lgrp]
    outs: [checkpoints/model]

  analyse:
    cmd: python -m stages.analyse
    params: [tasks, build_prototypes, evaluate.split]
    deps: [
      "checkpoints/${tasks.last}/distill", "metrics/tasks/${tasks.last}", checkpoints/t1/train,
      pretrained, data/tasks, checkpoints/source.json, stages/analyse.py, lgrp/evaluation,
    ]
    outs: [metrics/analysis]

  report:
    cmd: python -m stages.report
    params: [
      dataset, data_dir, method, encoder, memory_size, order, seed, tasks, split,
      prepare_encoder, train, select_memory, build_prototypes, replay, distill, plus, evaluate,
    ]
    # The record holds a digest of all the source.
    deps: [metrics/tasks, metrics/logs, metrics/analysis, data/tasks/plan.json, stages, lgrp]
    outs: [metrics/run.json, metrics/plots, metrics/tables]
    metrics: [metrics/summary.json]

  # A cached stage doesn't run, so it can't log. This one always runs, and logs for all.
  track:
    cmd: python -m stages.track
    always_changed: true
    params: [track]
    deps: [metrics/run.json, metrics/plots, stages, lgrp]

plots:
  - metrics/plots/accuracy.json:
      template: linear
      x: task
      y: accuracy
      x_label: after task
      y_label: accuracy (%)
      title: Accuracy over all relations seen
  - metrics/plots/matrix.png
  - metrics/plots/relations.png
  - metrics/plots/losses.png
  - metrics/plots/labels.png
  - metrics/plots/similar_relations.png
