use sea_orm_migration::prelude::*;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        manager.get_connection().execute_unprepared(r#"SET lock_timeout = '2s'"#).await?;
        manager.get_connection().execute_unprepared(r#"ALTER TABLE "notes" ADD COLUMN "key" text COLLATE "C""#).await?;
        manager.get_connection().execute_unprepared(r#"ALTER TABLE "notes" ADD COLUMN "seq" bigint NOT NULL DEFAULT 0"#).await?;
        manager.get_connection().execute_unprepared(r#"ALTER TABLE "notes" ADD COLUMN "overflow" text"#).await?;
        manager.get_connection().execute_unprepared(r#"RESET lock_timeout"#).await?;
        Ok(())
    }

    async fn down(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        manager.get_connection().execute_unprepared(r#"SET lock_timeout = '2s'"#).await?;
        manager.get_connection().execute_unprepared(r#"ALTER TABLE "notes" DROP COLUMN "overflow""#).await?;
        manager.get_connection().execute_unprepared(r#"ALTER TABLE "notes" DROP COLUMN "seq""#).await?;
        manager.get_connection().execute_unprepared(r#"ALTER TABLE "notes" DROP COLUMN "key""#).await?;
        manager.get_connection().execute_unprepared(r#"RESET lock_timeout"#).await?;
        Ok(())
    }

    fn use_transaction(&self) -> Option<bool> {
        Some(true)
    }
}
