"""Portals' complaints about answers."""

from scarec.api.inputs import NewComplaint
from scarec.api.operation import Call, Resource, operation
from scarec.api.writing import Accepted, write


class Errors(Resource):
    path = "/v1/errors"

    @operation(status=202)
    def on_post(self, call: Call, records: list[NewComplaint]) -> Accepted:
        """Report a bad answer"""
        return write(self.services, call, [(record.publisher, record.event()) for record in records])
