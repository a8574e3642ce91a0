"""The command line, run in this process."""

import json

from click.testing import CliRunner

from solid_memory.cli.main import main


class Cli:
    def __init__(self, *options):
        self.options = options

    def run(self, *arguments, input=None):
        return CliRunner().invoke(main, [*self.options, *arguments], input, catch_exceptions=False)

    def __call__(self, *arguments, input=None):
        result = self.run(*arguments, input=input)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def json(self, *arguments, input=None):
        return json.loads(self(*arguments, "--json", input=input))

    def texts(self, *arguments):
        return [memory["text"] for memory in self.json(*arguments)]

    def error(self, *arguments, input=None):
        result = self.run(*arguments, input=input)
        assert result.exit_code != 0
        [line] = result.stderr.strip().splitlines()
        return line
