spring:
  data:
    redis:
      sentinel:
        master: mymaster
        nodes: ${SENTINELS:localhost:26379}
onelock:
  prefix: "shop:"
