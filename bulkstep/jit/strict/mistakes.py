"""The mistakes that the compiler refuses. Ordinary Python refuses them too, in the same words."""

CANNOT_BE_SET = "`{}` cannot be set here; only the fields of vertex.state and step.totals can"
ASSIGN_ELEMENTS = "`{0}` cannot be replaced; assign to its elements, as in {0}[:] = ..."
PREVIOUS_IS_FINAL = "step.previous cannot be changed; add to step.totals"
FLOAT_CUT_SHORT = "the message type is {}, which would cut this float short"
WRONG_LENGTH = "{} must have length {}, as the program declares"
DOES_NOT_FIT = "{} is {}, which cannot hold this value"
OTHER_ELEMENTS = (
    "a value can be folded only into the elements of step.totals.{0} that it was read from, with the same index on "
    "both sides. The finished total is step.previous.{0}, a superstep later"
)
STALE_TOTAL = (
    "step.totals.{0} may have changed since this value was read from it, and assigning it would undo that. Work out "
    "what to fold in first, and then read and assign the total in one statement"
)
NOT_A_FOLD = (
    "step.totals.{0} is one rank's unfinished total, so compute can only fold a value in: `step.totals.{0} {1}`. "
    "The finished total is step.previous.{0}, a superstep later"
)
