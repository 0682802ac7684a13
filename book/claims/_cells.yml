# The accuracies that the papers print, in per cent, as "mean ± deviation" where they give one.
# `fredbook.experiments.cells` says which run stands for each.
fred:
  1: # by data set: the cells at 1, 10 and 50 images per class
    fred:
      mnist: [95.8 ± 0.2, 97.6 ± 0.8]
      fashion-mnist: [84.6 ± 0.2, 89.1 ± 0.2]
      tiny-imagenet: [19.2 ± 0.4, 24.2 ± 0.4, 26.4 ± 0.4]
    random:
      mnist: [64.9 ± 3.5, 95.1 ± 0.9]
      fashion-mnist: [51.4 ± 3.8, 73.8 ± 0.7]
    herding:
      mnist: [89.2 ± 1.6, 93.7 ± 0.3]
      fashion-mnist: [67.0 ± 1.9, 71.1 ± 0.7]
  2: # FreD at 1, 2 and 10 images per class
    imagenette: [66.8 ± 0.4, 69.0 ± 0.9, 72.0 ± 0.8]
    imagewoof: [38.3 ± 1.5, 40.0 ± 1.4, 41.3 ± 1.2]
    imagefruit: [43.7 ± 1.6, 46.3 ± 1.2, 47.0 ± 1.1]
    imageyellow: [63.2 ± 1.0, 66.3 ± 1.1, 69.2 ± 0.6]
    imagemeow: [43.2 ± 0.8, 45.2 ± 1.7, 48.6 ± 0.4]
    imagesquawk: [57.0 ± 0.8, 62.0 ± 1.3, 67.3 ± 0.8]
  3: # FreD on ImageNet-A to E, by loss; "cross" is the mean of four other networks
    dc:
      convnet: [53.1 ± 1.0, 54.8 ± 1.2, 54.2 ± 1.2, 42.8 ± 1.1, 41.0 ± 1.1]
      cross: [48.0 ± 1.4, 47.6 ± 1.5, 47.8 ± 1.2, 36.3 ± 1.4, 35.0 ± 1.1]
    dm:
      convnet: [58.0 ± 1.7, 58.6 ± 1.3, 55.6 ± 1.4, 46.3 ± 1.2, 45.0 ± 1.8]
      cross: [48.7 ± 1.5, 47.5 ± 1.5, 47.1 ± 1.0, 35.9 ± 2.0, 32.1 ± 1.6]
    tm:
      convnet: [67.7 ± 1.0, 69.3 ± 1.2, 63.6 ± 2.0, 54.4 ± 1.0, 55.4 ± 1.7]
      cross: [51.9 ± 1.1, 50.7 ± 1.2, 48.4 ± 1.1, 39.2 ± 1.4, 39.8 ± 1.1]
  4: # the same at 256 pixels
    dc:
      convnet: [54.8 ± 0.9, 56.2 ± 1.0, 53.5 ± 1.4, 41.6 ± 1.2, 39.1 ± 1.5]
      cross: [48.0 ± 0.9, 48.2 ± 1.7, 47.3 ± 1.0, 37.8 ± 1.0, 33.4 ± 1.2]
  5: # FreD
    lsun-10k: {dc: 30.3 ± 0.9, dm: 37.1 ± 0.2}
    lsun-25k: {dc: 32.1 ± 0.2, dm: 36.3 ± 0.6}
  6: # CIFAR-10, by loss and network: the cells at 2, 11 and 51 images per class
    fred:
      dc:
        alexnet: [39.8 ± 0.4, 42.4 ± 0.6, 46.4 ± 0.5]
        vgg11: [38.8 ± 0.9, 40.0 ± 0.8, 44.8 ± 0.9]
        resnet18: [33.0 ± 1.1, 29.8 ± 0.6, 37.0 ± 0.9]
      dm:
        alexnet: [46.4 ± 0.7, 55.7 ± 0.5, 65.7 ± 0.5]
        vgg11: [48.1 ± 0.9, 59.0 ± 0.6, 66.6 ± 0.2]
        resnet18: [49.7 ± 0.3, 57.3 ± 1.2, 62.6 ± 1.0]
      tm:
        alexnet: [44.1 ± 1.3, 55.9 ± 0.8, 65.9 ± 0.8]
        vgg11: [51.0 ± 0.8, 60.0 ± 0.6, 69.9 ± 0.4]
        resnet18: [53.9 ± 0.7, 64.4 ± 0.6, 71.4 ± 0.7]
    pixels: # the paper's "Vanilla"
      dc: {alexnet: [20.0 ± 1.3], vgg11: [28.0 ± 0.3], resnet18: [18.1 ± 0.8]}
  8: # CIFAR-10 under DM, with 40 decoded images per class; "afterwards" is its post-downsampling
    full size: {convnet: 61.2 ± 0.4, alexnet: 48.8 ± 0.5, vgg11: 53.9 ± 0.5, resnet18: 52.1 ± 0.5}
    shrunk afterwards: {convnet: 56.7 ± 0.5, alexnet: 44.6 ± 0.8, vgg11: 49.9 ± 0.6, resnet18: 49.5 ± 0.6}
    masked afterwards: {convnet: 59.3 ± 0.4, alexnet: 47.4 ± 0.5, vgg11: 52.5 ± 0.5, resnet18: 51.2 ± 0.6}
    IDC: {convnet: 59.6 ± 0.5, alexnet: 47.6 ± 0.7, vgg11: 52.2 ± 0.6, resnet18: 50.8 ± 0.5}
    FreD: {convnet: 60.5 ± 0.3, alexnet: 50.9 ± 0.4, vgg11: 54.8 ± 0.3, resnet18: 53.1 ± 0.9}
latent:
  1: # latent distillation with codes of 32 values: the cells at 5 and 10 points per class
    network: {mnist: [88.4, 90.2], fashion-mnist: [30.2, 80.2], cifar10: [30.2, 32.6]}
    gp: {mnist: [90.1, 93.7], fashion-mnist: [62.4, 83.6], cifar10: [56.5, 62.4]}
