critical_fails: 0
escape_rate: 0.1
margin: 0.05
