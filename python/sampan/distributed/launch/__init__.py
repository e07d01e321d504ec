"""`sampan run -m paddle.distributed.launch --nproc_per_node N script.py` starts a job on this machine."""
