"""pytest hooks: a time limit on each test, daemons' logs beside a failure, and the final count."""
import faulthandler
import signal
import sys
import threading

import pytest

from harness.sandbox import Sandbox

DEFAULT_TIMEOUT_SECONDS = 120
LOG_CHARACTERS_SHOWN = 6000

_interruptions = set()


def _end_overdue_test():
    faulthandler.dump_traceback(sys.__stderr__)
    signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR2)
    # No handled signal ends a call that is stuck on a mount, but the mount's death does.
    for sandbox in list(Sandbox.living):
        sandbox.kill_processes()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    marker = item.get_closest_marker("timeout")
    seconds = marker.args[0] if marker else DEFAULT_TIMEOUT_SECONDS
    signal.signal(signal.SIGUSR2, lambda *_: pytest.fail(f"still running after {seconds} s"))
    watchdog = threading.Timer(seconds, _end_overdue_test)
    watchdog.daemon = True
    watchdog.start()
    yield
    watchdog.cancel()
    watchdog.join()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed:
        report.sections += [(f"logs of {sandbox.store}", sandbox.logs()[-LOG_CHARACTERS_SHOWN:])
                            for sandbox in Sandbox.living if hasattr(sandbox, "logs")]


def _tests_that(config, *outcomes):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    return {report.nodeid for outcome in outcomes for report in stats.get(outcome, [])}


def _failed_tests(config):
    """A test that did not run has shown nothing, so it counts as failed."""
    return _tests_that(config, "failed", "error", "skipped", "xfailed")


def pytest_sessionstart():
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session):
    for sandbox in list(Sandbox.living):
        sandbox.close()
    if _failed_tests(session.config) and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_keyboard_interrupt():
    _interruptions.add("the tests that were left")


def pytest_unconfigure(config):
    failed = _failed_tests(config) | _interruptions
    print(f"{len(_tests_that(config, 'passed') - failed)} passed, {len(failed)} failed")
