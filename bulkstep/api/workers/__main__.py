"""What the launcher starts on each worker rank."""

import gc
import os

from bulkstep.comm.relaunch import take_parents_descriptors

gc.set_threshold(500_000)  # Importing numba makes a few hundred thousand objects that never die.
if driver := take_parents_descriptors():
    from bulkstep.api.workers.worker import serve

    serve(os.dup(driver.fileno()))
    gc.freeze()
