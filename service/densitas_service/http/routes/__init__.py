"""The routes, in the order in which they are tried: the busiest first."""

from densitas_service.http.routes import aliases, console, health, inference, models, questions

ROUTES = [
    route for module in (questions, inference, models, aliases, health, console) for route in module.router.routes
]
