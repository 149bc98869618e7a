# Switchproof on PostgreSQL. Put POSTGRES_PASSWORD in a .env file beside this one.
services:
  switchproof:
    build: .
    environment:
      SWITCHPROOF_DATABASE_URL: postgres://switchproof@postgres/switchproof
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
      SWITCHPROOF_PUBLIC_URL: ${SWITCHPROOF_PUBLIC_URL:-http://localhost:8080}
      # Each of these is passed on if .env or the shell sets it.
      SWITCHPROOF_OIDC_ISSUER:
      SWITCHPROOF_OIDC_CLIENT_ID:
      SWITCHPROOF_OIDC_CLIENT_SECRET:
      SWITCHPROOF_TRUSTED_PROXY:
      SWITCHPROOF_ALLOW_PRIVATE_HOST:
      HTTPS_PROXY:
      NO_PROXY:
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - key:/data
      # To trust your company's certificate authority beside the public ones:
      # - ./company-ca.pem:/etc/ssl/certs/company-ca.pem:ro
    depends_on:
      postgres:
        condition: service_healthy
    # Calls in flight finish before it stops.
    stop_grace_period: 3m
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: switchproof
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, switchproof]
      interval: 2s
      retries: 30
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped

volumes:
  key:
  database:
