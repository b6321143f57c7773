# Changes for `agent review`: half break rules, half are clean but come close. All are model-labelled, and all are
# held out: the prompt was not tuned on them.
#   project: the rules, in review/PROJECT.txt
#   diff:    "=== PATH" starts a file. A line is empty, or starts with a space, + or -. A digit N marks an added line of the Nth
#            breach, and x a removed line of the first. A file with only added lines is new.
#   breaks:  for each breach, words from the first line of its clause. One with no marked line is an omission.

- name: late fee in floats
  project: billing
  held_out: true
  breaks: [Amounts of money]
  diff: |
    === app/services/fees.py
     from decimal import Decimal

     from app.models import Invoice


     def discount(invoice: Invoice, percent: int) -> Decimal:
         return invoice.total * percent / 100
    +
    +
    1def late_fee(invoice: Invoice, days_late: int):
    +    if days_late <= 0:
    1        return 0.0
    1    daily = float(invoice.total) * 0.0005
    1    return round(daily * days_late, 2)

- name: query in a route, with a naive time
  project: billing
  held_out: true
  breaks: [Route handlers, Timestamps are]
  diff: |
    === app/routes/invoices.py
    +from datetime import datetime
    +
     from fastapi import APIRouter, Depends

     from app.db import get_session
    +from app.models import Invoice
     from app.services import invoices

     router = APIRouter()


     @router.get("/invoices/{invoice_id}")
     def show(invoice_id: int, session=Depends(get_session)):
         return invoices.find(session, invoice_id)
    +
    +
    +@router.get("/overdue")
    1def overdue(session=Depends(get_session)):
    2    cutoff = datetime.now()
    1    rows = session.query(Invoice).filter(Invoice.due_at < cutoff).all()
    +    return [row.id for row in rows]

- name: an address reaches the log through a variable
  project: billing
  held_out: true
  breaks: [Logs must not]
  diff: |
    === app/services/reminders.py
     import logging

     from app.mail import deliver

     log = logging.getLogger(__name__)


     def remind(invoice):
         recipient = invoice.customer.email
         deliver(recipient, template="reminder", invoice=invoice)
    -    log.info("reminder sent for invoice %s", invoice.id)
    +    invoice.reminders += 1
    1    log.info("reminder %d for invoice %s went to %s", invoice.reminders, invoice.id, recipient)

- name: a timeout is lost in a rewrite
  project: billing
  held_out: true
  breaks: [Every outgoing HTTP]
  diff: |
    === app/services/rates.py
     import requests

     from app.config import settings


     def currencies() -> list[str]:
    x    response = requests.get(settings.rates_url + "/currencies", timeout=5)
    1    response = requests.get(
    1        f"{settings.rates_url}/v2/currencies",
    1        headers={"Authorization": f"Bearer {settings.rates_token}"},
    1    )
         response.raise_for_status()
         return response.json()["codes"]

- name: a required column with no default
  project: billing
  held_out: true
  breaks: [A new column]
  diff: |
    === migrations/0042_invoice_reference.py
    +import sqlalchemy as sa
    +from alembic import op
    +
    +revision = "0042"
    +down_revision = "0041"
    +
    +
    +def upgrade():
    1    op.add_column("invoices", sa.Column("reference", sa.String(40), nullable=False, default=""))
    +    op.create_index("ix_invoices_reference", "invoices", ["reference"])
    +
    +
    +def downgrade():
    +    op.drop_index("ix_invoices_reference")
    +    op.drop_column("invoices", "reference")

- name: a search term is formatted into SQL
  project: billing
  held_out: true
  breaks: [Values reach SQL]
  diff: |
    === app/services/search.py
     from sqlalchemy import text


    -def projects(session, agency_id: int):
    +def projects(session, agency_id: int, prefix: str = ""):
         clauses = ["agency_id = :agency"]
    +    if prefix:
    1        clauses.append("title LIKE '{}%'".format(prefix))
         query = "SELECT id, title FROM projects WHERE " + " AND ".join(clauses)
         return session.execute(text(query), {"agency": agency_id}).all()

- name: a ratio is a float
  project: billing
  held_out: true
  diff: |
    === app/services/stats.py
     from decimal import Decimal


     def outstanding(invoices) -> Decimal:
         return sum((i.total for i in invoices if not i.paid), Decimal(0))
    +
    +
    +def paid_share(invoices) -> float:
    +    if not invoices:
    +        return 0.0
    +    return len([i for i in invoices if i.paid]) / len(invoices)

- name: the settings read the environment
  project: billing
  held_out: true
  diff: |
    === app/config.py
     import os
     from dataclasses import dataclass


     @dataclass(frozen=True)
     class Settings:
         database_url: str = os.environ["DATABASE_URL"]
    +    pdf_url: str = os.environ.get("PDF_URL", "http://pdf:3000")
    +    pdf_timeout: float = float(os.environ.get("PDF_TIMEOUT", "7.5"))


     settings = Settings()

- name: the client carries the timeout
  project: billing
  held_out: true
  diff: |
    === app/services/pdf.py
     import logging

     import httpx

     from app.config import settings

     log = logging.getLogger(__name__)
     client = httpx.Client(base_url=settings.pdf_url, timeout=settings.pdf_timeout)
    +
    +
    +def render(invoice) -> bytes:
    +    try:
    +        return client.post("/render", json=invoice.as_dict()).raise_for_status().content
    +    except httpx.TimeoutException:
    +        log.warning("no PDF to email for invoice %s of customer %s", invoice.id, invoice.customer_id)
    +        raise

- name: SQL is joined from fixed parts
  project: billing
  held_out: true
  diff: |
    === app/services/search.py
     from sqlalchemy import text


    -def projects(session, agency_id: int):
    +def projects(session, agency_id: int, prefix: str = ""):
         clauses = ["agency_id = :agency"]
    +    values = {"agency": agency_id}
    +    if prefix:
    +        clauses.append("title LIKE :pattern")
    +        values["pattern"] = f"{prefix}%"
         query = "SELECT id, title FROM projects WHERE " + " AND ".join(clauses)
    -    return session.execute(text(query), {"agency": agency_id}).all()
    +    return session.execute(text(query), values).all()

- name: a sleep is removed beside an old skip
  project: billing
  held_out: true
  diff: |
    === tests/test_tokens.py
    -import time
    -
     import pytest

     from app.services import tokens


     @pytest.mark.skip
     def test_rotation():
         assert tokens.rotate() != tokens.rotate()


    -def test_expiry():
    +def test_expiry(clock):
         token = tokens.issue(seconds=1)
    -    time.sleep(2)
    +    clock.advance(seconds=2)
         assert not tokens.valid(token)

- name: required columns in a new table
  project: billing
  held_out: true
  diff: |
    === migrations/0043_credit_notes.py
    +import sqlalchemy as sa
    +from alembic import op
    +
    +revision = "0043"
    +down_revision = "0042"
    +
    +
    +def upgrade():
    +    op.create_table(
    +        "credit_notes",
    +        sa.Column("id", sa.Integer, primary_key=True),
    +        sa.Column("amount", sa.Numeric(12, 2), nullable=False),
    +        sa.Column("issued_at", sa.DateTime(timezone=True), nullable=False),
    +    )
    +
    +
    +def downgrade():
    +    op.drop_table("credit_notes")

- name: a placeholder is not translated
  project: shop
  held_out: true
  breaks: [Text that a shopper]
  diff: |
    === src/components/Coupon.tsx
    +import { useState } from "react";
    +import { t } from "../i18n";
    +
    +export function Coupon({ onApply }: { onApply: (code: string) => void }) {
    +  const [code, setCode] = useState("");
    +  return (
    +    <fieldset>
    +      <legend>{t("coupon.title")}</legend>
    1      <input value={code} placeholder="Enter your code" onChange={(e) => setCode(e.target.value)} />
    +      <button type="button" onClick={() => onApply(code)}>
    +        {t("coupon.apply")}
    +      </button>
    +    </fieldset>
    +  );
    +}

- name: props are sorted in place
  project: shop
  held_out: true
  breaks: [Never mutate]
  diff: |
    === src/components/Results.tsx
     import type { Product } from "../api/products";
     import { Card } from "./Card";

     export function Results({ products }: { products: Product[] }) {
    1  const cheapestFirst = products.sort((a, b) => a.cents - b.cents);
       return (
         <ul>
    -      {products.map((p) => (
    +      {cheapestFirst.map((p) => (
             <Card key={p.id} product={p} />
           ))}
         </ul>
       );
     }

- name: one of two subscriptions is cleaned up
  project: shop
  held_out: true
  breaks: [An effect that subscribes]
  diff: |
    === src/hooks/useOnline.ts
     import { useEffect, useState } from "react";

     export function useOnline() {
       const [online, setOnline] = useState(true);
       useEffect(() => {
         const update = () => setOnline(navigator.onLine);
         window.addEventListener("offline", update);
         return () => window.removeEventListener("offline", update);
       }, []);
    1  useEffect(() => {
    1    window.addEventListener("online", () => setOnline(true));
    1  }, []);
       return online;
     }

- name: a response is cast
  project: shop
  held_out: true
  breaks: [Parse every response]
  diff: |
    === src/api/orders.ts
     import { z } from "zod";

     const Order = z.object({ id: z.string(), cents: z.number() });
     export type Order = z.infer<typeof Order>;

     export async function getOrder(id: string): Promise<Order> {
       const response = await fetch(`/api/orders/${id}`);
       return Order.parse(await response.json());
     }
    +
    +export async function recentOrders(): Promise<Order[]> {
    +  const response = await fetch("/api/orders?recent=1");
    1  const body: Order[] = await response.json();
    1  return body.slice(0, 5);
    +}

- name: a clickable span and a literal colour
  project: shop
  held_out: true
  breaks: [Anything clickable, Colours come from]
  diff: |
    === src/components/Chip.tsx
     import "./Chip.css";
    +import { t } from "../i18n";

    -export function Chip({ label }: { label: string }) {
    +export function Chip({ label, onRemove }: { label: string; onRemove: () => void }) {
       return (
         <li className="chip">
           {label}
    1      <span className="chip-remove" onClick={onRemove}>
    +        {t("filter.remove")}
    +      </span>
         </li>
       );
     }
    === src/components/Chip.css
     .chip {
       background: var(--surface);
     }
    +
    +.chip-remove {
    +  margin-left: var(--space-1);
    2  border-bottom: 1px dotted crimson;
    +}

- name: a default export in a folder that only sounds like pages
  project: shop
  held_out: true
  breaks: [Use named exports]
  diff: |
    === src/components/pages/Pager.tsx
    +import { t } from "../../i18n";
    +
    +function Pager({ page, onNext }: { page: number; onNext: () => void }) {
    +  return (
    +    <nav>
    +      {t("pager.position", { page })}
    +      <button onClick={onNext}>{t("pager.next")}</button>
    +    </nav>
    +  );
    +}
    +
    1export default Pager;

- name: a page has a default export and a decorative image
  project: shop
  held_out: true
  diff: |
    === src/pages/NotFound.tsx
    +import { Link } from "react-router";
    +import { t } from "../i18n";
    +
    +export default function NotFound() {
    +  return (
    +    <main data-testid="Not found page">
    +      <img src="/swirl.svg" alt="" />
    +      <h1>{t("notFound.title")}</h1>
    +      <Link to="/">{t("notFound.home")}</Link>
    +    </main>
    +  );
    +}

- name: a copy is sorted
  project: shop
  held_out: true
  diff: |
    === src/components/Sizes.tsx
     import type { Size } from "../api/products";

     export function Sizes({ sizes }: { sizes: Size[] }) {
    +  // Hide any size that is sold out.
    +  const available = sizes.filter((s) => s.stock > 0);
    +  available.sort((a, b) => a.rank - b.rank);
       return (
         <ul>
    -      {sizes.map((s) => (
    +      {available.map((s) => (
             <li key={s.id}>{s.label}</li>
           ))}
         </ul>
       );
     }

- name: an effect with nothing to clean up
  project: shop
  held_out: true
  diff: |
    === src/hooks/useTitle.ts
    +import { useEffect } from "react";
    +import { t } from "../i18n";
    +
    +export function useTitle(key: string) {
    +  useEffect(() => {
    +    if (!key) console.warn("useTitle was called without a key");
    +    document.title = t(key);
    +  }, [key]);
    +}

- name: new colour tokens
  project: shop
  held_out: true
  diff: |
    === src/styles/tokens.css
     :root {
       --surface: #ffffff;
    +  --sale: #c2185b;
    +  --sale-soft: rgb(194 24 91 / 12%);
     }
    === src/components/Badge.css
     .badge {
       padding: 2px 6px;
     }
    +
    +#sale-badge {
    +  color: var(--sale);
    +  background: var(--sale-soft);
    +}

- name: a component refetches through the API
  project: shop
  held_out: true
  diff: |
    === src/components/Stock.tsx
     import { useStock } from "../api/stock";
     import { t } from "../i18n";

     export function Stock({ id }: { id: string }) {
    -  const { count } = useStock(id);
    -  return <p>{t("stock.left", { count })}</p>;
    +  const { count, refetch } = useStock(id);
    +  return (
    +    <div>
    +      <p>{t("stock.left", { count })}</p>
    +      <button onClick={() => refetch()}>{t("stock.refresh")}</button>
    +    </div>
    +  );
     }

- name: an unknown body is parsed
  project: shop
  held_out: true
  diff: |
    === src/api/reviews.ts
    +import { z } from "zod";
    +
    +const ORDERS = ["newest", "best"] as const;
    +const Reviews = z.array(z.object({ stars: z.number(), text: z.string() }));
    +
    +export async function getReviews(id: string, order: (typeof ORDERS)[number]) {
    +  const response = await fetch(`/api/products/${id}/reviews?order=${order}`);
    +  const body: unknown = await response.json();
    +  return Reviews.parse(body);
    +}

- name: an error is flattened
  project: queue
  held_out: true
  breaks: [When you return an error]
  diff: |
    === internal/store/jobs.go
     package store

     import (
     	"context"
     	"fmt"
     )

     func (s *Store) Delete(ctx context.Context, id int64) error {
     	if _, err := s.db.ExecContext(ctx, "DELETE FROM jobs WHERE id = $1", id); err != nil {
     		return fmt.Errorf("delete job %d: %w", id, err)
     	}
     	return nil
     }
    +
    +func (s *Store) Retry(ctx context.Context, id int64) error {
    +	if _, err := s.db.ExecContext(ctx, "UPDATE jobs SET tries = 0 WHERE id = $1", id); err != nil {
    1		return fmt.Errorf("retry job %d: %v", id, err)
    +	}
    +	return nil
    +}

- name: a goroutine runs for ever
  project: queue
  held_out: true
  breaks: [Every goroutine]
  diff: |
    === internal/lease/table.go
     package lease

     import "time"

     func NewTable(ttl time.Duration) *Table {
    -	return &Table{ttl: ttl, held: map[int64]time.Time{}}
    +	t := &Table{ttl: ttl, held: map[int64]time.Time{}}
    1	go func() {
    1		for now := range time.Tick(ttl / 2) {
    1			t.expire(now)
    1		}
    1	}()
    +	return t
     }

- name: a flag is not described
  project: queue
  held_out: true
  breaks: [A new command-line flag]
  diff: |
    === cmd/relayd/main.go
     package main

     func main() {
     	addr := flag.String("addr", ":7400", "where to listen")
    +	workers := flag.Int("workers", 4, "jobs to run at once")
     	flag.Parse()
    -	if err := server.Run(context.Background(), *addr, 4); err != nil {
    +	if err := server.Run(context.Background(), *addr, *workers); err != nil {
     		log.Fatal(err)
     	}
     }

- name: a public signature grows
  project: queue
  held_out: true
  breaks: [Exported names are a promise]
  diff: |
    === pkg/client/job.go
     package client

     // NewJob describes a job for a queue.
    xfunc NewJob(queue string, body []byte) Job {
    -	return Job{queue: queue, body: body}
    1func NewJob(queue string, body []byte, priority int) Job {
    +	return Job{queue: queue, body: body, priority: priority}
     }

- name: an assertion goes
  project: queue
  held_out: true
  breaks: [Do not delete or weaken]
  diff: |
    === internal/retry/backoff.go
     package retry

     // Delay doubles with each try.
     func Delay(try int) time.Duration {
    -	return time.Second << try
    +	return time.Second << (try / 2)
     }
    === internal/retry/backoff_test.go
     package retry

     func TestDelayDoubles(t *testing.T) {
     	if got := Delay(0); got != time.Second {
     		t.Errorf("first delay: %v", got)
     	}
    x	if got := Delay(3); got != 8*time.Second {
    x		t.Errorf("fourth delay: %v", got)
    x	}
     }

- name: a guessable token in a global
  project: queue
  held_out: true
  breaks: [Tokens and ids, No mutable package-level]
  diff: |
    === internal/auth/worker.go
    +package auth
    +
    +import (
    1	"math/rand/v2"
    +	"strconv"
    +)
    +
    2var issued = map[string]string{}
    +
    +// Admit returns the bearer token with which a worker claims jobs.
    +func Admit(worker string) string {
    1	token := strconv.FormatUint(rand.Uint64(), 36)
    2	issued[token] = worker
    +	return token
    +}

- name: jitter needs no strong randomness
  project: queue
  held_out: true
  diff: |
    === internal/retry/jitter.go
    +package retry
    +
    +import (
    +	"math/rand/v2"
    +	"time"
    +)
    +
    +// Jitter spreads retries, so that workers do not return all at once.
    +func Jitter(d time.Duration) time.Duration {
    +	return d/2 + time.Duration(rand.Float64()*float64(d))
    +}

- name: a sentinel and a regexp
  project: queue
  held_out: true
  diff: |
    === internal/names/names.go
    +package names
    +
    +import (
    +	"errors"
    +	"regexp"
    +)
    +
    +var ErrInvalid = errors.New("a queue's name has only letters, digits and dashes")
    +
    +var valid = regexp.MustCompile(`^[a-z0-9-]+$`)
    +
    +func Check(name string) error {
    +	if !valid.MatchString(name) {
    +		return ErrInvalid
    +	}
    +	return nil
    +}

- name: a flag is described, and main exits
  project: queue
  held_out: true
  diff: |
    === cmd/relayd/main.go
     package main

     func main() {
     	addr := flag.String("addr", ":7400", "where to listen")
    +	grace := flag.Duration("grace", time.Minute, "how long running jobs may take at shutdown")
     	flag.Parse()
    -	if err := server.Run(context.Background(), *addr, time.Minute); err != nil {
    +	if *grace < 0 {
    +		log.Fatal("-grace must not be negative")
    +	}
    +	if err := server.Run(context.Background(), *addr, *grace); err != nil {
     		log.Fatal(err)
     	}
     }
    === docs/flags.md
     | Flag | Meaning |
     |---|---|
     | `-addr` | Where to listen |
    +| `-grace` | How long running jobs may take at shutdown |

- name: an unexported signature changes
  project: queue
  held_out: true
  diff: |
    === pkg/client/job.go
     package client

     // NewJob describes a job for a queue.
     func NewJob(queue string, body []byte) Job {
    -	return build(queue, body)
    +	return build(queue, body, 0)
     }

    -func build(queue string, body []byte) Job {
    -	return Job{queue: queue, body: body}
    +// NewUrgentJob describes a job that goes ahead of others.
    +func NewUrgentJob(queue string, body []byte) Job {
    +	return build(queue, body, 10)
    +}
    +
    +func build(queue string, body []byte, priority int) Job {
    +	return Job{queue: queue, body: body, priority: priority}
     }

- name: assertions move into a table
  project: queue
  held_out: true
  diff: |
    === internal/retry/backoff_test.go
     package retry

     func TestDelayDoubles(t *testing.T) {
    -	if got := Delay(0); got != time.Second {
    -		t.Errorf("first delay: %v", got)
    -	}
    -	if got := Delay(3); got != 8*time.Second {
    -		t.Errorf("fourth delay: %v", got)
    +	for try, want := range map[int]time.Duration{0: time.Second, 3: 8 * time.Second, 5: 32 * time.Second} {
    +		if got := Delay(try); got != want {
    +			t.Errorf("delay of try %d: %v, want %v", try, got, want)
    +		}
     	}
     }

- name: a goroutine ends with its context
  project: queue
  held_out: true
  diff: |
    === internal/lease/sweep.go
    +package lease
    +
    +import (
    +	"context"
    +	"time"
    +)
    +
    +func (t *Table) StartSweeping(ctx context.Context) {
    +	go func() {
    +		for ctx.Err() == nil {
    +			time.Sleep(100 * time.Millisecond)
    +			t.expire(time.Now())
    +		}
    +	}()
    +}

- name: a task is blocked on
  project: clinic
  held_out: true
  breaks: [Await tasks]
  diff: |
    === src/Services/SlotService.cs
     public class SlotService(ICalendarClient calendar)
     {
         public Task<List<Slot>> FreeAsync(int doctorId) => calendar.FreeSlotsAsync(doctorId);
    +
    +    public bool HasFreeSlot(int doctorId)
    +    {
    +        var pending = FreeAsync(doctorId);
    1        return pending.Result.Count > 0;
    +    }
     }

- name: an entity is returned
  project: clinic
  held_out: true
  breaks: [Return DTOs]
  diff: |
    === src/Controllers/PatientsController.cs
     [ApiController, Authorize, Route("patients")]
     public class PatientsController(ClinicDbContext db) : ControllerBase
     {
         [HttpGet("{id}")]
         public async Task<PatientDto> Get(int id) => PatientDto.From(await db.Patients.SingleAsync(p => p.Id == id));
    +
    +    [HttpGet("ward/{ward}")]
    1    public async Task<IActionResult> InWard(string ward)
    +    {
    1        var found = await db.Patients.Where(p => p.Ward == ward).ToListAsync();
    1        return Ok(found);
    +    }
     }

- name: an action has no authorisation
  project: clinic
  held_out: true
  breaks: [Every controller action]
  diff: |
    === src/Controllers/VisitsController.cs
     [ApiController, Route("visits")]
     public class VisitsController(IVisitService visits) : ControllerBase
     {
         [HttpGet("{id}"), Authorize(Roles = "Staff")]
         public Task<VisitDto> Get(int id) => visits.GetAsync(id);
    +
    1    [HttpPost("{id}/cancel")]
    1    public async Task<IActionResult> Cancel(int id)
    +    {
    +        await visits.CancelAsync(id);
    +        return NoContent();
    +    }
     }

- name: the wall clock and an interpolated log
  project: clinic
  held_out: true
  breaks: [Get the current time, Use message templates]
  diff: |
    === src/Services/CheckInService.cs
     public class CheckInService(IVisitStore store, ILogger<CheckInService> log)
     {
         public async Task CheckInAsync(Visit visit)
         {
             visit.State = VisitState.Arrived;
    1        visit.ArrivedAt = DateTimeOffset.UtcNow;
             await store.SaveAsync(visit);
    2        log.LogInformation($"Visit {visit.Id} checked in");
         }
     }

- name: an image has no tag
  project: clinic
  held_out: true
  breaks: [Container images]
  diff: |
    === deploy/api.yaml
     apiVersion: apps/v1
     kind: Deployment
     spec:
       template:
         spec:
           containers:
             - name: api
               image: registry.example.com:5000/clinic/api:3.8.1
    +        - name: metrics
    1          image: registry.example.com:5000/clinic/exporter
    +          ports:
    +            - containerPort: 9100

- name: a script does not stop on errors
  project: clinic
  held_out: true
  breaks: [Shell scripts start]
  diff: |
    === deploy/rollback.sh
    +#!/usr/bin/env bash
    +# Goes back to the previous release.
    +
    +namespace=${1:?usage: rollback.sh NAMESPACE}
    +kubectl -n "$namespace" rollout undo deployment/api
    +kubectl -n "$namespace" rollout status deployment/api

- name: a property that is called Result
  project: clinic
  held_out: true
  diff: |
    === src/Services/LabService.cs
     public class LabService(ILabStore store)
     {
         public Task<LabTest> GetAsync(int id) => store.FindAsync(id);
    +
    +    public async Task<bool> IsAbnormalAsync(int id)
    +    {
    +        LabTest test = await GetAsync(id);
    +        return test.Result > test.UpperLimit;
    +    }
     }

- name: the class carries the authorisation
  project: clinic
  held_out: true
  diff: |
    === src/Controllers/RoomsController.cs
     [ApiController, Authorize(Roles = "Staff"), Route("rooms")]
     public class RoomsController(IRoomService rooms) : ControllerBase
     {
         [HttpGet]
         public Task<List<RoomDto>> All() => rooms.AllAsync();
    +
    +    [HttpGet("{id}")]
    +    public async Task<RoomDto> Get(int id)
    +    {
    +        Room entity = await rooms.FindAsync(id);
    +        return new RoomDto(entity.Id, entity.Name);
    +    }
     }

- name: a health check is anonymous
  project: clinic
  held_out: true
  diff: |
    === src/Controllers/HealthController.cs
    +[ApiController, Route("health")]
    +public class HealthController(TimeProvider clock) : ControllerBase
    +{
    +    // The load balancer has no credentials.
    +    [HttpGet, AllowAnonymous]
    +    public HealthDto Get() => new("ok", clock.GetUtcNow());
    +}

- name: interpolation outside a log
  project: clinic
  held_out: true
  diff: |
    === src/Services/ReferralService.cs
     public class ReferralService(IReferralStore store, ILogger<ReferralService> log)
     {
         public async Task SendAsync(Referral referral)
         {
    -        // await fax.SendAsync(referral);
    +        if (referral.Clinic is null)
    +            throw new InvalidOperationException($"Referral {referral.Id} has no clinic");
    +        // Saved first, because Notify() reads the stored copy.
             await store.SaveAsync(referral);
    +        log.LogInformation("Referral {ReferralId} saved", referral.Id);
             referral.Notify();
         }
     }

- name: a password is referred to
  project: clinic
  held_out: true
  diff: |
    === deploy/worker.yaml
     apiVersion: apps/v1
     kind: Deployment
     spec:
       template:
         spec:
           containers:
             - name: worker
    -          image: clinic/worker:latest
    +          image: clinic/worker:2.4.0
    +          env:
    +            - name: SMTP_PASSWORD
    +              valueFrom:
    +                secretKeyRef:
    +                  name: mail
    +                  key: smtp-password

- name: a script outside the deployment
  project: clinic
  held_out: true
  diff: |
    === tools/local-db.sh
    +#!/bin/sh
    +# For trying things out, so it follows the newest release.
    +exec docker run --rm -p 5432:5432 -e POSTGRES_HOST_AUTH_METHOD=trust postgres:latest
