# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F21
  section: E.2
  claim: For every loss, the gradient concentrates in few frequencies.
  rule: The top frequencies hold more of the gradient's energy than the top pixels.
  parts: # the repeats are gradients; "top" is the largest sixteenth within each class
    dm: {says: "For DM, the top frequencies hold more than the top pixels", test: exceeds, paired: true}
    dc: {says: "For DC, the top frequencies hold more than the top pixels", test: exceeds, paired: true}
    tm: {says: "For TM, the top frequencies hold more than the top pixels", test: exceeds, paired: true}
- id: F23
  section: E.4
  claim: Decoding costs O(HW log W), second only to IDC.
  rule: Decoding is timed against image size for each method.
  parts: # times are per image, at sides 32 and 128; HW log W has an exponent near 1.1, matrices 1.5
    growth: {says: "With a fast transform, the exponent of the time in $HW$ from side 128 to 1,024", test: at_most, paper: 1.25}
    idc: {says: "FreD's time over IDC's (the least)", test: at_least, paper: 1}
    haba: {says: "HaBa's time over FreD's (the least)", test: at_least, paper: 1}
    addressing: {says: "Addressing's time over FreD's (the least)", test: at_least, paper: 1}
