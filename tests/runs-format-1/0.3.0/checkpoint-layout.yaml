# A checkpoint from within an epoch, with each tensor's shape in place of its values.
epoch: 1
global_step: 65
pytorch-lightning_version: 2.6.6
state_dict:
  network.image_input.stem.weight:
    tensor: [8, 3, 3, 3]
  network.image_input.stem.bias:
    tensor: [8]
  network.image_input.dense.0.weight:
    tensor: [4, 8, 3, 3]
  network.image_input.dense.0.bias:
    tensor: [4]
  network.image_input.dense.1.weight:
    tensor: [4, 12, 3, 3]
  network.image_input.dense.1.bias:
    tensor: [4]
  network.image_input.dense.2.weight:
    tensor: [4, 16, 3, 3]
  network.image_input.dense.2.bias:
    tensor: [4]
  network.image_input.dense.3.weight:
    tensor: [4, 20, 3, 3]
  network.image_input.dense.3.bias:
    tensor: [4]
  network.image_input.fuse.weight:
    tensor: [8, 24, 3, 3]
  network.image_input.fuse.bias:
    tensor: [8]
  network.mask_input.weight:
    tensor: [8, 1, 3, 3]
  network.mask_input.bias:
    tensor: [8]
  network.time_embedding.layers.0.weight:
    tensor: [32, 8]
  network.time_embedding.layers.0.bias:
    tensor: [32]
  network.time_embedding.layers.2.weight:
    tensor: [32, 32]
  network.time_embedding.layers.2.bias:
    tensor: [32]
  network.encoder.0.first.0.weight:
    tensor: [8]
  network.encoder.0.first.0.bias:
    tensor: [8]
  network.encoder.0.first.2.weight:
    tensor: [8, 8, 3, 3]
  network.encoder.0.first.2.bias:
    tensor: [8]
  network.encoder.0.time_shift.1.weight:
    tensor: [8, 32]
  network.encoder.0.time_shift.1.bias:
    tensor: [8]
  network.encoder.0.second.0.weight:
    tensor: [8]
  network.encoder.0.second.0.bias:
    tensor: [8]
  network.encoder.0.second.3.weight:
    tensor: [8, 8, 3, 3]
  network.encoder.0.second.3.bias:
    tensor: [8]
  network.middle.0.first.0.weight:
    tensor: [8]
  network.middle.0.first.0.bias:
    tensor: [8]
  network.middle.0.first.2.weight:
    tensor: [8, 8, 3, 3]
  network.middle.0.first.2.bias:
    tensor: [8]
  network.middle.0.time_shift.1.weight:
    tensor: [8, 32]
  network.middle.0.time_shift.1.bias:
    tensor: [8]
  network.middle.0.second.0.weight:
    tensor: [8]
  network.middle.0.second.0.bias:
    tensor: [8]
  network.middle.0.second.3.weight:
    tensor: [8, 8, 3, 3]
  network.middle.0.second.3.bias:
    tensor: [8]
  network.middle.0.attention.norm.weight:
    tensor: [8]
  network.middle.0.attention.norm.bias:
    tensor: [8]
  network.middle.0.attention.qkv.weight:
    tensor: [24, 8]
  network.middle.0.attention.qkv.bias:
    tensor: [24]
  network.middle.0.attention.output.weight:
    tensor: [8, 8]
  network.middle.0.attention.output.bias:
    tensor: [8]
  network.middle.1.first.0.weight:
    tensor: [8]
  network.middle.1.first.0.bias:
    tensor: [8]
  network.middle.1.first.2.weight:
    tensor: [8, 8, 3, 3]
  network.middle.1.first.2.bias:
    tensor: [8]
  network.middle.1.time_shift.1.weight:
    tensor: [8, 32]
  network.middle.1.time_shift.1.bias:
    tensor: [8]
  network.middle.1.second.0.weight:
    tensor: [8]
  network.middle.1.second.0.bias:
    tensor: [8]
  network.middle.1.second.3.weight:
    tensor: [8, 8, 3, 3]
  network.middle.1.second.3.bias:
    tensor: [8]
  network.decoders.mask.layers.0.first.0.weight:
    tensor: [16]
  network.decoders.mask.layers.0.first.0.bias:
    tensor: [16]
  network.decoders.mask.layers.0.first.2.weight:
    tensor: [8, 16, 3, 3]
  network.decoders.mask.layers.0.first.2.bias:
    tensor: [8]
  network.decoders.mask.layers.0.time_shift.1.weight:
    tensor: [8, 32]
  network.decoders.mask.layers.0.time_shift.1.bias:
    tensor: [8]
  network.decoders.mask.layers.0.second.0.weight:
    tensor: [8]
  network.decoders.mask.layers.0.second.0.bias:
    tensor: [8]
  network.decoders.mask.layers.0.second.3.weight:
    tensor: [8, 8, 3, 3]
  network.decoders.mask.layers.0.second.3.bias:
    tensor: [8]
  network.decoders.mask.layers.0.shortcut.weight:
    tensor: [8, 16, 1, 1]
  network.decoders.mask.layers.0.shortcut.bias:
    tensor: [8]
  network.decoders.mask.layers.1.first.0.weight:
    tensor: [16]
  network.decoders.mask.layers.1.first.0.bias:
    tensor: [16]
  network.decoders.mask.layers.1.first.2.weight:
    tensor: [8, 16, 3, 3]
  network.decoders.mask.layers.1.first.2.bias:
    tensor: [8]
  network.decoders.mask.layers.1.time_shift.1.weight:
    tensor: [8, 32]
  network.decoders.mask.layers.1.time_shift.1.bias:
    tensor: [8]
  network.decoders.mask.layers.1.second.0.weight:
    tensor: [8]
  network.decoders.mask.layers.1.second.0.bias:
    tensor: [8]
  network.decoders.mask.layers.1.second.3.weight:
    tensor: [8, 8, 3, 3]
  network.decoders.mask.layers.1.second.3.bias:
    tensor: [8]
  network.decoders.mask.layers.1.shortcut.weight:
    tensor: [8, 16, 1, 1]
  network.decoders.mask.layers.1.shortcut.bias:
    tensor: [8]
  network.decoders.mask.head.0.weight:
    tensor: [8]
  network.decoders.mask.head.0.bias:
    tensor: [8]
  network.decoders.mask.head.2.weight:
    tensor: [1, 8, 3, 3]
  network.decoders.mask.head.2.bias:
    tensor: [1]
  network.decoders.noise.layers.0.first.0.weight:
    tensor: [24]
  network.decoders.noise.layers.0.first.0.bias:
    tensor: [24]
  network.decoders.noise.layers.0.first.2.weight:
    tensor: [8, 24, 3, 3]
  network.decoders.noise.layers.0.first.2.bias:
    tensor: [8]
  network.decoders.noise.layers.0.time_shift.1.weight:
    tensor: [8, 32]
  network.decoders.noise.layers.0.time_shift.1.bias:
    tensor: [8]
  network.decoders.noise.layers.0.second.0.weight:
    tensor: [8]
  network.decoders.noise.layers.0.second.0.bias:
    tensor: [8]
  network.decoders.noise.layers.0.second.3.weight:
    tensor: [8, 8, 3, 3]
  network.decoders.noise.layers.0.second.3.bias:
    tensor: [8]
  network.decoders.noise.layers.0.shortcut.weight:
    tensor: [8, 24, 1, 1]
  network.decoders.noise.layers.0.shortcut.bias:
    tensor: [8]
  network.decoders.noise.layers.1.first.0.weight:
    tensor: [24]
  network.decoders.noise.layers.1.first.0.bias:
    tensor: [24]
  network.decoders.noise.layers.1.first.2.weight:
    tensor: [8, 24, 3, 3]
  network.decoders.noise.layers.1.first.2.bias:
    tensor: [8]
  network.decoders.noise.layers.1.time_shift.1.weight:
    tensor: [8, 32]
  network.decoders.noise.layers.1.time_shift.1.bias:
    tensor: [8]
  network.decoders.noise.layers.1.second.0.weight:
    tensor: [8]
  network.decoders.noise.layers.1.second.0.bias:
    tensor: [8]
  network.decoders.noise.layers.1.second.3.weight:
    tensor: [8, 8, 3, 3]
  network.decoders.noise.layers.1.second.3.bias:
    tensor: [8]
  network.decoders.noise.layers.1.shortcut.weight:
    tensor: [8, 24, 1, 1]
  network.decoders.noise.layers.1.shortcut.bias:
    tensor: [8]
  network.decoders.noise.head.0.weight:
    tensor: [8]
  network.decoders.noise.head.0.bias:
    tensor: [8]
  network.decoders.noise.head.2.weight:
    tensor: [1, 8, 3, 3]
  network.decoders.noise.head.2.bias:
    tensor: [1]
loops:
  fit_loop:
    state_dict: {}
    epoch_loop.state_dict: {_batches_that_stepped: 64}
    epoch_loop.batch_progress:
      total: {ready: 130, completed: 129, started: 130, processed: 130}
      current: {ready: 10, completed: 9, started: 10, processed: 10}
      is_last_batch: false
    epoch_loop.scheduler_progress:
      total: {ready: 65, completed: 65}
      current: {ready: 5, completed: 5}
    epoch_loop.automatic_optimization.state_dict: {}
    epoch_loop.automatic_optimization.optim_progress:
      optimizer:
        step:
          total: {ready: 65, completed: 65}
          current: {ready: 5, completed: 5}
        zero_grad:
          total: {ready: 65, completed: 65, started: 65}
          current: {ready: 5, completed: 5, started: 5}
    epoch_loop.manual_optimization.state_dict: {}
    epoch_loop.manual_optimization.optim_step_progress:
      total: {ready: 0, completed: 0}
      current: {ready: 0, completed: 0}
    epoch_loop.val_loop.state_dict: {}
    epoch_loop.val_loop.batch_progress:
      total: {ready: 0, completed: 0, started: 0, processed: 0}
      current: {ready: 5, completed: 5, started: 5, processed: 5}
      is_last_batch: true
    epoch_progress:
      total: {ready: 2, completed: 1, started: 2, processed: 1}
      current: {ready: 2, completed: 1, started: 2, processed: 1}
  validate_loop:
    state_dict: {}
    batch_progress:
      total: {ready: 0, completed: 0, started: 0, processed: 0}
      current: {ready: 0, completed: 0, started: 0, processed: 0}
      is_last_batch: false
  test_loop:
    state_dict: {}
    batch_progress:
      total: {ready: 0, completed: 0, started: 0, processed: 0}
      current: {ready: 0, completed: 0, started: 0, processed: 0}
      is_last_batch: false
  predict_loop:
    state_dict: {}
    batch_progress:
      total: {ready: 0, completed: 0, started: 0, processed: 0}
      current: {ready: 0, completed: 0, started: 0, processed: 0}
callbacks:
  RoundKeeper:
    curves:
    - {samples: 240, seconds: 11.614291560999845, train/loss: 0.997809360921383, val/merit: 0.967479674796748, val/images: 5,
      val/precision: 0.9355555555555556, val/recall: 0.987683284457478, val/f1: 0.9609129814550642, val/iou: 0.9247666117517848,
      val/miou: 0.9587389134519724, val/f1_per_image: 0.9578083220084592, val/ods: 0.967479674796748, val/ois: 0.9674903296476856,
      val/f1_tolerant: 0.9982373678025851, val/cldice: 0.9794659548003695, val/cliou: 0.9853479853479854, val/false_pixel_share: 0.006178428761651132}
    steps:
      train/loss: [1.0529717206954956, 1.3486485481262207, 0.9838030934333801, 0.5259822607040405, 0.6294637322425842, 0.6246806383132935,
        0.6114853620529175, 0.7175034880638123, 0.7085955142974854, 0.5500866174697876]
    seconds: 12.723946518000048
optimizer_states:
- state:
    0:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 3, 3, 3]
      exp_avg_sq:
        tensor: [8, 3, 3, 3]
    1:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    2:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [4, 8, 3, 3]
      exp_avg_sq:
        tensor: [4, 8, 3, 3]
    3:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [4]
      exp_avg_sq:
        tensor: [4]
    4:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [4, 12, 3, 3]
      exp_avg_sq:
        tensor: [4, 12, 3, 3]
    5:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [4]
      exp_avg_sq:
        tensor: [4]
    6:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [4, 16, 3, 3]
      exp_avg_sq:
        tensor: [4, 16, 3, 3]
    7:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [4]
      exp_avg_sq:
        tensor: [4]
    8:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [4, 20, 3, 3]
      exp_avg_sq:
        tensor: [4, 20, 3, 3]
    9:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [4]
      exp_avg_sq:
        tensor: [4]
    10:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 24, 3, 3]
      exp_avg_sq:
        tensor: [8, 24, 3, 3]
    11:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    12:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 1, 3, 3]
      exp_avg_sq:
        tensor: [8, 1, 3, 3]
    13:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    14:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [32, 8]
      exp_avg_sq:
        tensor: [32, 8]
    15:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [32]
      exp_avg_sq:
        tensor: [32]
    16:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [32, 32]
      exp_avg_sq:
        tensor: [32, 32]
    17:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [32]
      exp_avg_sq:
        tensor: [32]
    18:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    19:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    20:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    21:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    22:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 32]
      exp_avg_sq:
        tensor: [8, 32]
    23:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    24:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    25:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    26:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    27:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    28:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    29:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    30:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    31:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    32:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 32]
      exp_avg_sq:
        tensor: [8, 32]
    33:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    34:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    35:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    36:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    37:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    38:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    39:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    40:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [24, 8]
      exp_avg_sq:
        tensor: [24, 8]
    41:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [24]
      exp_avg_sq:
        tensor: [24]
    42:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 8]
      exp_avg_sq:
        tensor: [8, 8]
    43:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    44:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    45:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    46:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    47:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    48:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 32]
      exp_avg_sq:
        tensor: [8, 32]
    49:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    50:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    51:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    52:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    53:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    54:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [16]
      exp_avg_sq:
        tensor: [16]
    55:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [16]
      exp_avg_sq:
        tensor: [16]
    56:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 16, 3, 3]
      exp_avg_sq:
        tensor: [8, 16, 3, 3]
    57:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    58:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 32]
      exp_avg_sq:
        tensor: [8, 32]
    59:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    60:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    61:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    62:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    63:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    64:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 16, 1, 1]
      exp_avg_sq:
        tensor: [8, 16, 1, 1]
    65:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    66:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [16]
      exp_avg_sq:
        tensor: [16]
    67:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [16]
      exp_avg_sq:
        tensor: [16]
    68:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 16, 3, 3]
      exp_avg_sq:
        tensor: [8, 16, 3, 3]
    69:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    70:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 32]
      exp_avg_sq:
        tensor: [8, 32]
    71:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    72:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    73:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    74:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    75:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    76:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 16, 1, 1]
      exp_avg_sq:
        tensor: [8, 16, 1, 1]
    77:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    78:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    79:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    80:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [1, 8, 3, 3]
      exp_avg_sq:
        tensor: [1, 8, 3, 3]
    81:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [1]
      exp_avg_sq:
        tensor: [1]
    82:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [24]
      exp_avg_sq:
        tensor: [24]
    83:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [24]
      exp_avg_sq:
        tensor: [24]
    84:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 24, 3, 3]
      exp_avg_sq:
        tensor: [8, 24, 3, 3]
    85:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    86:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 32]
      exp_avg_sq:
        tensor: [8, 32]
    87:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    88:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    89:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    90:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    91:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    92:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 24, 1, 1]
      exp_avg_sq:
        tensor: [8, 24, 1, 1]
    93:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    94:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [24]
      exp_avg_sq:
        tensor: [24]
    95:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [24]
      exp_avg_sq:
        tensor: [24]
    96:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 24, 3, 3]
      exp_avg_sq:
        tensor: [8, 24, 3, 3]
    97:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    98:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 32]
      exp_avg_sq:
        tensor: [8, 32]
    99:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    100:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    101:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    102:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    103:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    104:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8, 24, 1, 1]
      exp_avg_sq:
        tensor: [8, 24, 1, 1]
    105:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    106:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    107:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    108:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [1, 8, 3, 3]
      exp_avg_sq:
        tensor: [1, 8, 3, 3]
    109:
      step: {scalar: 65.0}
      exp_avg:
        tensor: [1]
      exp_avg_sq:
        tensor: [1]
  param_groups:
  - lr: 0.00043473690388997434
    betas: [0.9, 0.999]
    eps: 1.0e-08
    weight_decay: 0.0001
    amsgrad: false
    maximize: false
    foreach: null
    capturable: false
    differentiable: false
    fused: true
    decoupled_weight_decay: true
    initial_lr: 0.001
    params: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29,
      30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58,
      59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87,
      88, 89, 90, 91, 92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109]
lr_schedulers:
- base_lrs: [0.001]
  last_epoch: 65
  _step_count: 66
  _is_initial: false
  _get_lr_called_within_step: false
  _last_lr: [0.00043473690388997434]
  lr_lambdas: [null]
