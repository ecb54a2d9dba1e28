"""Tables, plots and the HTML report, rebuilt from run directories alone."""
