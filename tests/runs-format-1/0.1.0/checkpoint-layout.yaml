# A checkpoint of format 1, with each tensor's shape in place of its values.
epoch: 1
global_step: 4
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
  network.encoder.0.first.0.weight:
    tensor: [8]
  network.encoder.0.first.0.bias:
    tensor: [8]
  network.encoder.0.first.2.weight:
    tensor: [8, 8, 3, 3]
  network.encoder.0.first.2.bias:
    tensor: [8]
  network.encoder.0.second.0.weight:
    tensor: [8]
  network.encoder.0.second.0.bias:
    tensor: [8]
  network.encoder.0.second.3.weight:
    tensor: [8, 8, 3, 3]
  network.encoder.0.second.3.bias:
    tensor: [8]
  network.encoder.1.weight:
    tensor: [8, 8, 3, 3]
  network.encoder.1.bias:
    tensor: [8]
  network.encoder.2.first.0.weight:
    tensor: [8]
  network.encoder.2.first.0.bias:
    tensor: [8]
  network.encoder.2.first.2.weight:
    tensor: [8, 8, 3, 3]
  network.encoder.2.first.2.bias:
    tensor: [8]
  network.encoder.2.second.0.weight:
    tensor: [8]
  network.encoder.2.second.0.bias:
    tensor: [8]
  network.encoder.2.second.3.weight:
    tensor: [8, 8, 3, 3]
  network.encoder.2.second.3.bias:
    tensor: [8]
  network.middle.0.first.0.weight:
    tensor: [8]
  network.middle.0.first.0.bias:
    tensor: [8]
  network.middle.0.first.2.weight:
    tensor: [8, 8, 3, 3]
  network.middle.0.first.2.bias:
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
  network.decoders.mask.layers.2.1.weight:
    tensor: [8, 8, 3, 3]
  network.decoders.mask.layers.2.1.bias:
    tensor: [8]
  network.decoders.mask.layers.3.first.0.weight:
    tensor: [16]
  network.decoders.mask.layers.3.first.0.bias:
    tensor: [16]
  network.decoders.mask.layers.3.first.2.weight:
    tensor: [8, 16, 3, 3]
  network.decoders.mask.layers.3.first.2.bias:
    tensor: [8]
  network.decoders.mask.layers.3.second.0.weight:
    tensor: [8]
  network.decoders.mask.layers.3.second.0.bias:
    tensor: [8]
  network.decoders.mask.layers.3.second.3.weight:
    tensor: [8, 8, 3, 3]
  network.decoders.mask.layers.3.second.3.bias:
    tensor: [8]
  network.decoders.mask.layers.3.shortcut.weight:
    tensor: [8, 16, 1, 1]
  network.decoders.mask.layers.3.shortcut.bias:
    tensor: [8]
  network.decoders.mask.layers.4.first.0.weight:
    tensor: [16]
  network.decoders.mask.layers.4.first.0.bias:
    tensor: [16]
  network.decoders.mask.layers.4.first.2.weight:
    tensor: [8, 16, 3, 3]
  network.decoders.mask.layers.4.first.2.bias:
    tensor: [8]
  network.decoders.mask.layers.4.second.0.weight:
    tensor: [8]
  network.decoders.mask.layers.4.second.0.bias:
    tensor: [8]
  network.decoders.mask.layers.4.second.3.weight:
    tensor: [8, 8, 3, 3]
  network.decoders.mask.layers.4.second.3.bias:
    tensor: [8]
  network.decoders.mask.layers.4.shortcut.weight:
    tensor: [8, 16, 1, 1]
  network.decoders.mask.layers.4.shortcut.bias:
    tensor: [8]
  network.decoders.mask.head.0.weight:
    tensor: [8]
  network.decoders.mask.head.0.bias:
    tensor: [8]
  network.decoders.mask.head.2.weight:
    tensor: [1, 8, 3, 3]
  network.decoders.mask.head.2.bias:
    tensor: [1]
loops:
  fit_loop:
    state_dict: {}
    epoch_loop.state_dict: {_batches_that_stepped: 4}
    epoch_loop.batch_progress:
      total: {ready: 4, completed: 4, started: 4, processed: 4}
      current: {ready: 2, completed: 2, started: 2, processed: 2}
      is_last_batch: true
    epoch_loop.scheduler_progress:
      total: {ready: 4, completed: 4}
      current: {ready: 2, completed: 2}
    epoch_loop.automatic_optimization.state_dict: {}
    epoch_loop.automatic_optimization.optim_progress:
      optimizer:
        step:
          total: {ready: 4, completed: 4}
          current: {ready: 2, completed: 2}
        zero_grad:
          total: {ready: 4, completed: 4, started: 4}
          current: {ready: 2, completed: 2, started: 2}
    epoch_loop.manual_optimization.state_dict: {}
    epoch_loop.manual_optimization.optim_step_progress:
      total: {ready: 0, completed: 0}
      current: {ready: 0, completed: 0}
    epoch_loop.val_loop.state_dict: {}
    epoch_loop.val_loop.batch_progress:
      total: {ready: 5, completed: 5, started: 5, processed: 5}
      current: {ready: 5, completed: 5, started: 5, processed: 5}
      is_last_batch: true
    epoch_progress:
      total: {ready: 2, completed: 1, started: 2, processed: 2}
      current: {ready: 2, completed: 1, started: 2, processed: 2}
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
    - {samples: 8, seconds: 0.9302108059998773, train/loss: 0.9167707562446594, val/merit: 0.3440032414910859, val/images: 5,
      val/precision: 0.4255952380952381, val/recall: 0.16774193548387098, val/f1: 0.24063946150610013, val/iou: 0.1367766618842659,
      val/miou: 0.5236968384196015, val/f1_per_image: 0.23990517319741297, val/ods: 0.3440032414910859, val/ois: 0.375013489508843,
      val/f1_tolerant: 0.44843659149136855, val/cldice: 0.22926308294766823, val/cliou: 0.23943661971830985, val/false_pixel_share: 0.02055925432756325}
    - {samples: 16, seconds: 1.4639942549999887, train/loss: 0.8772423267364502, val/merit: 0.5666857469948483, val/images: 5,
      val/precision: 0.5813806206459785, val/recall: 0.5384164222873901, val/f1: 0.559074299634592, val/iou: 0.3879966187658495,
      val/miou: 0.6569877787623338, val/f1_per_image: 0.5619835928689397, val/ods: 0.5666857469948483, val/ois: 0.5756864173415248,
      val/f1_tolerant: 0.7658040838415707, val/cldice: 0.5059920106524634, val/cliou: 0.5591715976331361, val/false_pixel_share: 0.03520639147802929}
optimizer_states:
- state:
    0:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 3, 3, 3]
      exp_avg_sq:
        tensor: [8, 3, 3, 3]
    1:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    2:
      step:
        tensor: []
      exp_avg:
        tensor: [4, 8, 3, 3]
      exp_avg_sq:
        tensor: [4, 8, 3, 3]
    3:
      step:
        tensor: []
      exp_avg:
        tensor: [4]
      exp_avg_sq:
        tensor: [4]
    4:
      step:
        tensor: []
      exp_avg:
        tensor: [4, 12, 3, 3]
      exp_avg_sq:
        tensor: [4, 12, 3, 3]
    5:
      step:
        tensor: []
      exp_avg:
        tensor: [4]
      exp_avg_sq:
        tensor: [4]
    6:
      step:
        tensor: []
      exp_avg:
        tensor: [4, 16, 3, 3]
      exp_avg_sq:
        tensor: [4, 16, 3, 3]
    7:
      step:
        tensor: []
      exp_avg:
        tensor: [4]
      exp_avg_sq:
        tensor: [4]
    8:
      step:
        tensor: []
      exp_avg:
        tensor: [4, 20, 3, 3]
      exp_avg_sq:
        tensor: [4, 20, 3, 3]
    9:
      step:
        tensor: []
      exp_avg:
        tensor: [4]
      exp_avg_sq:
        tensor: [4]
    10:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 24, 3, 3]
      exp_avg_sq:
        tensor: [8, 24, 3, 3]
    11:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    12:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    13:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    14:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    15:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    16:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    17:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    18:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    19:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    20:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    21:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    22:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    23:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    24:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    25:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    26:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    27:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    28:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    29:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    30:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    31:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    32:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    33:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    34:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    35:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    36:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    37:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    38:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    39:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    40:
      step:
        tensor: []
      exp_avg:
        tensor: [24, 8]
      exp_avg_sq:
        tensor: [24, 8]
    41:
      step:
        tensor: []
      exp_avg:
        tensor: [24]
      exp_avg_sq:
        tensor: [24]
    42:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8]
      exp_avg_sq:
        tensor: [8, 8]
    43:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    44:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    45:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    46:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    47:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    48:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    49:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    50:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    51:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    52:
      step:
        tensor: []
      exp_avg:
        tensor: [16]
      exp_avg_sq:
        tensor: [16]
    53:
      step:
        tensor: []
      exp_avg:
        tensor: [16]
      exp_avg_sq:
        tensor: [16]
    54:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 16, 3, 3]
      exp_avg_sq:
        tensor: [8, 16, 3, 3]
    55:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    56:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    57:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    58:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    59:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    60:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 16, 1, 1]
      exp_avg_sq:
        tensor: [8, 16, 1, 1]
    61:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    62:
      step:
        tensor: []
      exp_avg:
        tensor: [16]
      exp_avg_sq:
        tensor: [16]
    63:
      step:
        tensor: []
      exp_avg:
        tensor: [16]
      exp_avg_sq:
        tensor: [16]
    64:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 16, 3, 3]
      exp_avg_sq:
        tensor: [8, 16, 3, 3]
    65:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    66:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    67:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    68:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    69:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    70:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 16, 1, 1]
      exp_avg_sq:
        tensor: [8, 16, 1, 1]
    71:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    72:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    73:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    74:
      step:
        tensor: []
      exp_avg:
        tensor: [16]
      exp_avg_sq:
        tensor: [16]
    75:
      step:
        tensor: []
      exp_avg:
        tensor: [16]
      exp_avg_sq:
        tensor: [16]
    76:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 16, 3, 3]
      exp_avg_sq:
        tensor: [8, 16, 3, 3]
    77:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    78:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    79:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    80:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    81:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    82:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 16, 1, 1]
      exp_avg_sq:
        tensor: [8, 16, 1, 1]
    83:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    84:
      step:
        tensor: []
      exp_avg:
        tensor: [16]
      exp_avg_sq:
        tensor: [16]
    85:
      step:
        tensor: []
      exp_avg:
        tensor: [16]
      exp_avg_sq:
        tensor: [16]
    86:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 16, 3, 3]
      exp_avg_sq:
        tensor: [8, 16, 3, 3]
    87:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    88:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    89:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    90:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 8, 3, 3]
      exp_avg_sq:
        tensor: [8, 8, 3, 3]
    91:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    92:
      step:
        tensor: []
      exp_avg:
        tensor: [8, 16, 1, 1]
      exp_avg_sq:
        tensor: [8, 16, 1, 1]
    93:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    94:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    95:
      step:
        tensor: []
      exp_avg:
        tensor: [8]
      exp_avg_sq:
        tensor: [8]
    96:
      step:
        tensor: []
      exp_avg:
        tensor: [1, 8, 3, 3]
      exp_avg_sq:
        tensor: [1, 8, 3, 3]
    97:
      step:
        tensor: []
      exp_avg:
        tensor: [1]
      exp_avg_sq:
        tensor: [1]
  param_groups:
  - lr: 0.0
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
      88, 89, 90, 91, 92, 93, 94, 95, 96, 97]
lr_schedulers:
- base_lrs: [0.001]
  last_epoch: 4
  _step_count: 5
  _is_initial: false
  _get_lr_called_within_step: false
  _last_lr: [0.0]
  lr_lambdas: [null]
