"""The mistakes that compiled, interpreted and per-partition runs all refuse, so that they use the same words."""

from bulkstep.errors import ProgramError

NOTHING_IS_SHARED = "to use requests, name the state field that others may read, as shared = 'field'"
NO_RESPONSE = "there is no response: the vertex made no request in the superstep before. Test vertex.has_response first"
NO_MESSAGE_TYPE = "to send messages, declare their type, as message = Sum(np.float64)"


class NoSuchVertexError(ProgramError):
    def __str__(self) -> str:
        return f"there is no vertex with id {self.args[0]}: ids run from 0 to step.num_vertices - 1"
