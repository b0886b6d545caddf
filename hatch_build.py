"""Gives the package its dependencies from launch.py, which holds the list so that a copied pack has it too."""

import runpy

from hatchling.metadata.plugin.interface import MetadataHookInterface


class Dependencies(MetadataHookInterface):
    def update(self, metadata):
        launch = runpy.run_path(f"{self.root}/skills/prj-orchestrator/scripts/prj_core/launch.py")
        metadata["dependencies"] = launch["requirements"]()
