from nablaframe.training.workers import use_one_thread

use_one_thread()
