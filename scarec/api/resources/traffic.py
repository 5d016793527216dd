"""What readers do."""

from scarec.api.inputs import NewEngagement, NewImpression
from scarec.api.operation import Call, Resource, operation
from scarec.api.writing import Accepted, write


class Impressions(Resource):
    path = "/v1/impressions"

    @operation(status=202)
    def on_post(self, call: Call, records: list[NewImpression]) -> Accepted:
        """Report reads

        A read leaves its reader's lists from the next request on. It may come before its article, late or out of order.
        """
        return write(self.services, call, [(record.publisher, record.event()) for record in records])


class Engagements(Resource):
    path = "/v1/engagements"

    @operation(status=202)
    def on_post(self, call: Call, records: list[NewEngagement]) -> Accepted:
        """Report reading time, scroll depth, a conversion or a list that was seen

        This counts no read. A conversion with no `article` gets the one that its reader read last, within a day.
        """
        return write(self.services, call, [(record.publisher, record.event()) for record in records])
