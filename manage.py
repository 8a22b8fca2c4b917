#!/usr/bin/env python
"""Django's own commands, for working on Jurat. People who use it run `jurat`."""

import os
import sys

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "jurat.settings.site")
    execute_from_command_line(sys.argv)
