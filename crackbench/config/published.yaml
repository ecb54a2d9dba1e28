# Figures as their papers print them. Tables show them only in columns marked as published.
# Under each name is an entry for a data set, or for `any`.
crackdiff:
  crack500:
    source: Tables 1 and 3 of the CrackDiff paper, on its unpublished draw of 400 Crack500 crops at 256×256
    columns: [precision, recall, F1, mIoU]
    decimals: 4
    rows:
      unet: [0.7600, 0.8753, 0.8020, 0.8300]
      fcn: [0.7758, 0.8417, 0.7967, 0.8264]
      deeplabv3plus: [0.7799, 0.8588, 0.8072, 0.8339]
      pspnet: [0.7601, 0.7345, 0.7293, 0.7801]
      hrnet: [0.8504, 0.7483, 0.7849, 0.8156]
      mfpanet: [0.7573, 0.8688, 0.8092, 0.8283]
      segformer: [0.8589, 0.7800, 0.8084, 0.8332]
      crackformer: [0.8406, 0.7919, 0.8155, 0.8247]
      ct-crackseg: [0.6851, 0.7637, 0.7214, 0.7489]
      deepcrack: [0.8117, 0.7897, 0.7821, 0.8166]
      segdiff: [0.8047, 0.7963, 0.8005, 0.8090]
      crackdiff: [0.8134, 0.8410, 0.8178, 0.8409]
  deepcrack:
    source: Tables 2 and 3 of the CrackDiff paper, on its unpublished draw of 100 DeepCrack images at 256×256
    columns: [precision, recall, F1, mIoU]
    decimals: 4
    rows:
      unet: [0.7976, 0.8808, 0.8182, 0.8462]
      fcn: [0.7868, 0.8208, 0.7790, 0.8202]
      deeplabv3plus: [0.6893, 0.8856, 0.7498, 0.8010]
      pspnet: [0.6393, 0.4823, 0.5146, 0.6684]
      hrnet: [0.8958, 0.6851, 0.7842, 0.8213]
      mfpanet: [0.8182, 0.8567, 0.8370, 0.8462]
      segformer: [0.9179, 0.7109, 0.7942, 0.8256]
      crackformer: [0.8832, 0.7811, 0.8290, 0.8546]
      ct-crackseg: [0.8743, 0.7987, 0.8348, 0.8583]
      deepcrack: [0.8156, 0.8402, 0.8049, 0.8385]
      segdiff: [0.8560, 0.6810, 0.7585, 0.8407]
      crackdiff: [0.9193, 0.7945, 0.8406, 0.8624]
crackdiff-time:
  crack500:
    source: Table 5 of the CrackDiff paper, on RTX 4090 GPUs
    columns: [seconds]
    decimals: 2
    rows: {unet: [15.01], deeplabv3plus: [16.19], mfpanet: [30.83], deepcrack: [18.76], segformer: [26.48], pspnet: [7.90], crackdiff: [892.57]}
  deepcrack:
    source: Table 5 of the CrackDiff paper, on RTX 4090 GPUs
    columns: [seconds]
    decimals: 2
    rows: {unet: [4.15], deeplabv3plus: [4.55], mfpanet: [8.60], deepcrack: [5.40], segformer: [7.37], pspnet: [2.66], crackdiff: [243.88]}
vit-pavement:
  any:
    source: Table 3 of the ViT + TuFF paper, on its own Crack45K set, which is not public
    columns: [val accuracy, accuracy, precision, recall, F1]
    decimals: 3
    rows:
      vit: [0.968, 0.960, 0.971, 0.950, 0.960]
      cnn: [0.947, 0.940, 0.945, 0.938, 0.941]
      vgg16: [0.908, 0.906, 0.895, 0.913, 0.904]
      vgg19: [0.912, 0.895, 0.902, 0.888, 0.895]
      resnet50: [0.725, 0.704, 0.599, 0.754, 0.688]
      inception-v3: [0.915, 0.905, 0.924, 0.888, 0.906]
vit-concrete:
  any:
    source: Table 4 of the ViT + TuFF paper, on its own selection of concrete patches
    columns: [val accuracy, accuracy, precision, recall, F1]
    decimals: 3
    rows:
      vit: [0.992, 0.974, 0.993, 0.957, 0.975]
      cnn: [0.967, 0.958, 0.993, 0.930, 0.960]
      vgg16: [0.987, 0.986, 0.976, 0.996, 0.986]
      vgg19: [0.960, 0.960, 0.972, 0.949, 0.960]
      resnet50: [0.923, 0.916, 0.868, 0.979, 0.920]
      inception-v3: [0.985, 0.982, 0.972, 0.992, 0.982]
