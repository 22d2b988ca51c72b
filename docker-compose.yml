# Set POSTGRES_PASSWORD and TREESERVE_API_KEY, then: docker compose up --build --scale worker=3
name: treeserve

x-treeserve: &treeserve
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 35s
  depends_on:
    postgres:
      condition: service_healthy

# The password travels outside the URL, so it may hold any character.
x-database: &database
  TREESERVE_DATABASE_URL: postgresql://treeserve@postgres/treeserve
  PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: treeserve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=treeserve]
      interval: 2s
      retries: 30

  api:
    <<: *treeserve
    command: [serve, --workers, "0"]
    environment:
      <<: *database
      TREESERVE_API_KEY: ${TREESERVE_API_KEY:?choose an admin key}
    ports:
      - 8000:8000

  worker:
    <<: *treeserve
    command: [worker]
    environment: *database
    healthcheck:
      disable: true  # a worker has no port; the API's treeserve_workers metric counts the live ones

volumes:
  postgres:
