package demo

const returns = `# Returns

We want every bag to be one you would buy again.

## Coffee

Send an unopened bag back within 14 days for a full refund.
We do not take back opened bags.

If a bag arrives damaged, send a photo and we replace it.

## Equipment

Grinders and brewers carry their maker's warranty.
We handle the claim for you.

## Wholesale

Wholesale orders follow the terms in each contract.
Refunds go back the way you paid, in five working days.
`

const firstWeek = `# Your first week

- Monday: tour, keys and food-safety training
- Tuesday: cupping with the roasting team
- Wednesday: a shift on the packing bench
- Thursday: shadow a delivery round
- Friday: answer support tickets with a colleague
`

const roastDay = `# Roast day

1. Warm the roaster for 20 minutes.
2. Weigh each batch and log its lot number.
3. Roast light profiles first.
4. Cool for four minutes, then check for stones.
5. Keep 100 g of each batch for cupping.
6. Print the labels in the office.
`

const oldPrices = `# Wholesale prices, 2025

| Coffee | Per kg |
| --- | --- |
| House blend | 17.00 |
| Single origin | 22.50 |
| Decaf | 19.00 |
`

const grindGuide = `# Which grind?

| Brewer | Grind |
| --- | --- |
| Espresso | Fine |
| Filter | Medium |
| French press | Coarse |
`

const cleaning = `# Cleaning the roaster

Empty the chaff collector after **every** session.

Once a week, brush the cooling tray and check the exhaust duct.
`

const lateDelivery = `# When a delivery is late

1. Look up the parcel and say where it is.
2. If it has not moved for three days, send a fresh bag.
3. Do not ask for the first one back.
`

const plan = `## Tidy the support folder

1. Merge the three notes about subscriptions into one.
2. Archive answers that nobody has opened in a year.
3. Link each remaining answer from one index page.
`

const invoice = `{"customer":"Harbour Street Cafe","currency":"EUR","due":"2027-02-01","lines":[
{"description":"House blend, kg","quantity":48,"unit_price":18.50},
{"description":"Single origin, kg","quantity":12,"unit_price":24.00},
{"description":"Delivery","quantity":4,"unit_price":7.50}],"total":1206.00}`
