import sys

from .prj import main

sys.exit(main())
