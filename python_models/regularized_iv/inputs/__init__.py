"""From frames shaped like riv_arm_stats and riv_arm_covariances to checked arm moments."""
