"""The list of memories, with its filters and its timeline."""

from starlette.responses import Response

from solid_memory_web.chart import chart_of
from solid_memory_web.visit import FILTERS, Visit

PAGE_SIZE = 50


def show(visit: Visit) -> Response:
    number = max(1, visit.number("page", 1))
    page = visit.browse(PAGE_SIZE, (number - 1) * PAGE_SIZE)
    last = max(1, -(-page.total // PAGE_SIZE))
    if number > last:
        number, page = last, visit.browse(PAGE_SIZE, (last - 1) * PAGE_SIZE)
    return visit.render(
        "list.html",
        page=page,
        number=number,
        last=last,
        chart=chart_of(page.timeline),
        filters=[pair for pair in visit.kept() if pair[0] in FILTERS],
        problems=visit.store.problems(),
        count=visit.number("count", 1),
    )
