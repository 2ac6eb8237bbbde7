"""The mistakes that compiled, interpreted and per-partition runs all refuse, so that they use the same words."""

from bulkstep.errors import ProgramError

CANNOT_BE_SET = "`{}` cannot be set here; only the fields of vertex.state and step.totals can"
PREVIOUS_IS_FINAL = "step.previous cannot be changed; add to step.totals"
NOTHING_IS_SHARED = "to use requests, name the state field that others may read, as shared = 'field'"
NO_MESSAGE_TYPE = "to send messages, declare their type, as message = Sum(np.float64)"
FLOAT_CUT_SHORT = "the message type is {}, which would cut this float short"
WRONG_LENGTH = "{} must have length {}, as the program declares"
DOES_NOT_FIT = "{} is {}, which cannot hold this value"


class NoSuchVertexError(ProgramError):
    def __str__(self) -> str:
        return f"there is no vertex with id {self.args[0]}: ids run from 0 to step.num_vertices - 1"
