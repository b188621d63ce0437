# Every answer that is at least as likely right as wrong, unproven ones too. Repeating patterns can
# then give ghosts, so this suits viewing and reconstruction, and not steering.
/**:
  ros__parameters:
    min_confidence: 0.5
    keep_fraction: 1.0
