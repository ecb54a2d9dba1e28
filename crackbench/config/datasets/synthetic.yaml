description: Procedural asphalt and concrete with branching cracks, shadows, stains and lane paint
generated: true
