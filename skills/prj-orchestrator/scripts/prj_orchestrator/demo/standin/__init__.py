"""The stand-in GitHub that `prj demo` talks to: stateful, over real bare repositories. The tests extend it."""
