"""Results for people and for their tools: HTML, GeoJSON, FHIR, CSV."""
