"""From a request's body to its options and rows, in a child process whenever that could stall or exhaust this one.

A small Parquet file or workbook can unfold to gigabytes, its parser can crash, and a large JSON body is parsed in one
call that holds the GIL. So such bodies go to a child, whose memory and time the kernel caps, and which is killed if
the caller leaves. An HTTP process has threads, so it cannot safely fork: a fork server with none does that for it.

    request.py      where each body is parsed, and on what allowance. The routes use only this
    parser.py       the parsing itself, which is the same in either place
    children.py     the HTTP process's handles on its children, and its fork server
    fork_server.py  the fork server's program, and a child's
    channel.py      the messages between them

The children import parser.py and the forms, so those must not import FastAPI, which is slow to load.
"""
