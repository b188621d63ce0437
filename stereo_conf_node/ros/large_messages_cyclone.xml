<?xml version="1.0" encoding="UTF-8"?>
<!-- Cyclone DDS sends by UDP even on one host, so a best-effort subscriber loses what does not fit
     in its receive buffer. The subscriber's settings are the ones that count, and the kernel grants
     only up to net.core.rmem_max. For Cyclone DDS 0.9 (Humble) and later. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <Internal>
      <SocketReceiveBufferSize max="16MiB"/>
    </Internal>
  </Domain>
</CycloneDDS>
