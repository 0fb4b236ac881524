"""Run this on several servers: each second's message is sent by exactly one of them.

ONELOCK_URL=redis://localhost:6379 python send_sms.py
"""

import contextlib
import os

import onelock
from apscheduler.schedulers.blocking import BlockingScheduler

locks = onelock.Client(os.environ["ONELOCK_URL"])
scheduler = BlockingScheduler()


@scheduler.scheduled_job("cron", second="*")
@locks.once("send-sms", cron="* * * * * *")
def send_sms() -> None:
    print("sent", onelock.current_lease().tick, flush=True)


with contextlib.suppress(KeyboardInterrupt):
    scheduler.start()
