from .bridge import LettaBridge as LettaBridge
from .code.bridge import LettaCodeBridge as LettaCodeBridge
from .report import Event as Event, Report as Report
from .restoring import Restored as Restored, restore as restore
from .server import LettaError as LettaError
