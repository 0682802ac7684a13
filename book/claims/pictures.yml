# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F18
  section: D.10
  claim: The images are diverse within a class and specific to it, and the method works in 3-D.
  rule: Diversity and class separation are measured; on volumes FreD is ahead of voxels.
  parts: # the first two are the least over Fashion-MNIST, MNIST and CIFAR-10
    diverse: {says: "Distance within a class, as a share of that among real images (%)", test: at_least, paper: 50}
    specific: {says: "Images nearest to the mean of the others of their own class, where chance is 10 (%)", test: at_least, paper: 20}
    volumes: {says: "On volumes FreD is ahead of voxels", test: exceeds}
