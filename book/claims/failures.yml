# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F26
  section: F
  claim: The spectrum can reveal noise that the eye misses.
  note: We first judged this as an exact statement, and changed it after the run to a count that is evidence at our scale only.
  rule: In each of ten classes, the sharpest peak of the spectrum is the planted mark.
  parts:
    detected:
      says: Each class's sharpest peak is its planted mark
      data: marked Fashion-MNIST
      test: at_least
      paper: 10
      measure: the number of marks found
- id: F26b
  section: F
  claim: Treating noisy frequencies apart could filter noise out of a distilled set.
  rule: On marked data, masked images are ahead of as many unmasked ones.
  note: The paper offers this as future work. In the book's run the test was blind, since the marks did the unmasked set no harm.
  parts:
    filtered:
      says: On marked data, masked images are ahead of as many unmasked ones
      data: marked Fashion-MNIST
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
- id: F27
  section: G
  claim: FreD's accuracy depends strongly on its mask.
  rule: The variance mask is ahead of a random one.
  parts:
    matters:
      says: On CIFAR-10 the variance mask is ahead of a random one
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
- id: F27b
  section: E.5, G
  claim: A variance mask can miss a high-frequency cue that decides the class.
  rule: With a planted cue, no class's variance mask keeps its mark.
  note: Counting the marks became a rule after the run.
  parts:
    missed:
      says: The variance masks miss all ten marks
      data: marked Fashion-MNIST
      test: at_most
      paper: 0
      measure: the largest number of marks kept
- id: F27c
  section: G
  claim: A mask chosen by gradients could make up for what the variance mask misses.
  rule: The gradient masks keep the marks, and their set is ahead of that with variance masks.
  note: The experiment was redesigned after its first run, with a wider network and a larger k, and counting the marks became a rule afterwards. In the book's run the second test was blind, since no distilled set learnt the task.
  parts:
    found:
      says: The gradient masks keep all ten marks
      data: marked Fashion-MNIST
      test: at_least
      paper: 10
      measure: the smallest number of marks kept
    cue:
      says: Their set is ahead of the one with variance masks
      data: marked Fashion-MNIST
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
- id: F27d
  section: G
  claim: One-dimensional signals, such as audio, should suit FreD too.
  rule: On signals FreD is ahead of stored samples.
  parts:
    signals:
      says: On generated pulses FreD is ahead of stored samples
      data: pulses
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
