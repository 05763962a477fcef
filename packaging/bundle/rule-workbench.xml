<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-rule-workbench+json">
    <comment>Rule Workbench project</comment>
    <sub-class-of type="application/json"/>
    <icon name="rule-workbench"/>
    <glob pattern="*.workbench.json" weight="60"/>
  </mime-type>
</mime-info>
