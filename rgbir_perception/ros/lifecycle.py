"""A lifecycle node that survives bad transitions, which end rclpy's own."""

from __future__ import annotations

import traceback
from collections.abc import Callable

from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from rgbir_perception.core.errors import RgbirError


class SturdyLifecycleNode(LifecycleNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.transition_fault = ""
        """Why the last transition failed, if it did."""
        self._change_state = self._service_change_state.callback
        self._service_change_state.callback = self._change_state_if_valid

    @property
    def state(self) -> str:
        return str(self._state_machine.current_state[1])

    def attempt(self, transition: Callable[[], None]) -> TransitionCallbackReturn:
        """Does the work of a transition. If that raises, the node stays in the state it was in."""
        self.transition_fault = ""
        try:
            transition()
        except Exception as error:
            expected = isinstance(error, RgbirError)
            self.transition_fault = str(error) if expected else repr(error)
            self.get_logger().error(self.transition_fault if expected else traceback.format_exc())
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _change_state_if_valid(
        self, request: ChangeState.Request, response: ChangeState.Response
    ) -> ChangeState.Response:
        wanted = request.transition.label or request.transition.id
        if any(wanted in offered[:2] for offered in self._state_machine.available_transitions):
            return self._change_state(request, response)
        self.get_logger().warning(f"There is no transition {wanted!r} from the {self.state} state")
        response.success = False
        return response
