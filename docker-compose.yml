# MySQL 8.4, and fdt to run against it. docs/setup.md has the steps.
name: fdt

services:
  mysql:
    image: mysql:8.4
    environment:
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
      MYSQL_ROOT_HOST: localhost
      MYSQL_USER: fdt
      MYSQL_PASSWORD: &password ${FDT_PASSWORD:?choose a password and export it, or put it in .env}
    ports:
      - 127.0.0.1:${FDT_MYSQL_PORT:-3306}:3306
    volumes:
      - mysql:/var/lib/mysql
      - ./docker/grants.sql:/docker-entrypoint-initdb.d/grants.sql:ro
    healthcheck:
      # Over TCP, because the temporary server that runs grants.sql answers only on its socket.
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]
      interval: 3s
      timeout: 3s
      retries: 10
      start_period: 90s

  fdt:
    build: .
    command: demo
    depends_on:
      mysql:
        condition: service_healthy
    environment:
      # Encrypted but not verified: MySQL makes its own certificate, which names no host.
      FDT_DB: mysql://fdt@mysql:3306?ssl-mode=REQUIRED
      FDT_PASSWORD: *password
    volumes:
      - .:/data
      - kernels:/var/cache/fdt

volumes:
  mysql:
  kernels:
