"""The list of memories, with its filters and its timeline."""

from starlette.responses import Response

from solid_memory_web.chart import chart_of
from solid_memory_web.request import FILTERS, PageRequest

PAGE_SIZE = 50


def show(request: PageRequest) -> Response:
    """Show a page of the list. A page number past the end shows the last page."""
    number = max(1, request.number("page", 1))
    page = request.browse(PAGE_SIZE, (number - 1) * PAGE_SIZE)
    last = max(1, -(-page.total // PAGE_SIZE))
    if number > last:
        number, page = last, request.browse(PAGE_SIZE, (last - 1) * PAGE_SIZE)
    return request.render(
        "list.html",
        page=page,
        number=number,
        last=last,
        chart=chart_of(page.timeline),
        filters=[pair for pair in request.list_query() if pair[0] in FILTERS],
        problems=request.store.problems(),
        count=request.number("count", 1),
    )
