"""The report that `nablaframe check` leaves."""
