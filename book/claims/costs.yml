# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F21
  section: E.2
  claim: For every loss, the gradient concentrates in few frequencies.
  answer:
    reproduced: >-
      Under all three losses, the best sixteenth of the frequencies holds more of the gradient than the best
      sixteenth of the pixels.
  rule: The best sixteenth of the frequencies holds more of the gradient's energy than that of the pixels.
  parts:
    dm:
      says: Under DM, the best frequencies hold more than the best pixels
      test: exceeds
      paired: true
      repeats: gradients
      measure: their share of the energy
      unit: "%"
    dc:
      says: Under DC, the best frequencies hold more than the best pixels
      test: exceeds
      paired: true
      repeats: gradients
      measure: their share of the energy
      unit: "%"
    tm:
      says: Under TM, the best frequencies hold more than the best pixels
      test: exceeds
      paired: true
      repeats: gradients
      measure: their share of the energy
      unit: "%"
- id: F23
  section: E.4
  claim: Decoding an image of H × W pixels takes O(HW log W) operations.
  answer:
    reproduced: >-
      With the FFT, decoding time grows little faster than the number of pixels, with an exponent of {growth}.
  rule: With a fast transform, the time grows no faster than HW to the power 1.25.
  note: The authors' code multiplies by dense matrices, whose cost grows faster.
  parts: # HW log W has an exponent near 1.1 at these sizes, and matrices have 1.5
    growth:
      says: With a fast transform, the time grows little faster than the number of pixels
      test: at_most
      paper: 1.25
      measure: from side 128 to 1,024, the exponent of the time in $HW$
      printed: O(HW log W)
- id: F23b
  section: E.4, Figure 7
  claim: For a single image, FreD decodes faster than every rival but IDC.
  answer:
    not run: >-
      We have not timed single images, so the paper's ranking of decoding times stays open.
  rule: For one image at a time, HaBa, GLaD and memory addressing each take longer than FreD.
  needs: a timing of single images
  parts:
    single:
      says: For a single image, only IDC is faster than FreD
      test: at_least
      paper: 1
      measure: the least ratio of another rival's time to FreD's
      unit: ×
      printed: second fastest
