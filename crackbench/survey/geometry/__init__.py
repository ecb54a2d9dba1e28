"""Where a photo's pixels lie: on the road plane, on the earth and along a route."""
