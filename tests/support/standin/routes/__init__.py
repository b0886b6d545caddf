"""The REST API: the demo's routes, and those that the modules here add or replace."""

from prj_orchestrator.demo.standin import routes as demo
from prj_orchestrator.demo.standin.routing import Routes

route = Routes(demo.route)
